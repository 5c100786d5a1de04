/* Who has a device now, and in what state the last lease left it. */
#pragma once

#include "daemon/queue/queue.h"

typedef enum { HOLDER_JOB, HOLDER_HOLD, HOLDER_OTHER_DAEMON, HOLDER_NOBODY } HolderKind;

typedef struct {
    const char *device;
    const Card *card; /* NULL for the cpu */
    HolderKind holder;
    char *lease; /* "held by" and who; or NULL */
    char *mark;  /* why it is unrestored, or NULL: see host_lock_mark() */
} DeviceUse;

/* It borrows from `card`, which is NULL for the cpu. */
DeviceUse *device_use_take(const Queue *queue, const Card *card);
void device_use_free(void *use);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DeviceUse, device_use_free)
