/* A client's claim on a device, which goes ahead of waiting jobs. */
#pragma once

#include "daemon/executors/leases.h"

typedef struct Hold Hold;
/* Called with each new reason to wait, and at last with the device.
 */
typedef void HoldListener(void *data, const char *device, const GpuChoice *gpus, const char *why);

Hold *hold_new(const GpuChoice *gpus, const char *holder, HoldListener *listener, void *data);
void hold_free(void *hold);
/* A listener's failed write can end up here, so it stays in its list until that is next served. */
void hold_let_go(Hold *hold);
/* Drops those that were let go, and tries for the leases of the others. */
void holds_serve(GPtrArray *holds, Leases *leases);
