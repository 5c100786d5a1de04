/* The daemon's health as families of metrics. docs/monitoring.md says what each means. */
#pragma once

#include "daemon/queue/queue.h"
#include "schema/health.h"

typedef enum { HOLDER_JOB, HOLDER_HOLD, HOLDER_OTHER_DAEMON, HOLDER_NOBODY } HolderKind;

typedef struct {
    const char *device;
    const Card *card; /* NULL for the cpu */
    HolderKind holder;
    bool is_marked; /* as unrestored: see host_lock_mark() */
} DeviceUse;

/* `devices` has DeviceUses. This blocks, and opens the database by itself: it is for an errand. */
Health *exposition_gather(const Config *config, const QueueHealth *queue, const GPtrArray *devices,
                          GError **error);
