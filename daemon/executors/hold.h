/* A client's claim on a device, which goes ahead of waiting jobs. */
#pragma once

#include "daemon/executors/leases.h"

typedef struct Hold Hold;

typedef struct {
    enum {
        HOLD_WAITS,   /* `text` is a new reason */
        HOLD_GRANTED, /* it has `device` */
        HOLD_REFUSED, /* it is over, and `text` says why it was never granted */
        HOLD_ENDED,   /* it is over, and `text`, if any, says how the command after it failed */
    } kind;
    const char *text, *device;
    const GpuChoice *gpus;
} HoldNews;
typedef void HoldListener(void *data, const HoldNews *news);

Hold *hold_new(const GpuChoice *gpus, const char *holder, HoldListener *listener, void *data);
void hold_free(void *hold);
/* Ends one that was granted. The listener hears when that is done. */
void hold_end(Hold *hold);
/* Ends it, and the listener hears no more. A listener's failed write can end up here, so it stays in its list
 * until that is tended. */
void hold_let_go(Hold *hold);

/* Sees to those that have a lease, and drops those that were let go and are over. */
void holds_tend(GPtrArray *holds);
/* Tries for the leases of those that wait. */
void holds_serve(GPtrArray *holds, Leases *leases);
int64_t holds_count_waiting(const GPtrArray *holds);
