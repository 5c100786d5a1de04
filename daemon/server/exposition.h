/* The daemon's health as families of metrics. docs/monitoring.md says what each means. */
#pragma once

#include "daemon/queue/queue.h"
#include "daemon/server/device_use.h"
#include "schema/health.h"

/* `devices` has DeviceUses. This blocks, and opens the database by itself: it is for an errand. */
Health *exposition_gather(const Config *config, const QueueHealth *queue, const GPtrArray *devices,
                          GError **error);
