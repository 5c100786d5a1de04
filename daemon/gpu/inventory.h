/* The host's GPUs, as the daemon learns of them: from a child process, so that it never loads NVML itself. */
#pragma once

#include "schema/util/json.h"

/* {"cpu": MODEL, "gpus": [...]}, with "no_gpus" saying why if there are none. It has only the GPUs that the
 * daemon's own CUDA_VISIBLE_DEVICES admits. This blocks: call it from the thread pool. */
json_t *inventory_take(void);
/* Drops the GPUs that a value of CUDA_VISIBLE_DEVICES hides. */
void inventory_keep_visible(json_t *inventory, const char *visible);

/* The GPUs that a spec's `device` may run on: {"model", "arch", "uuids", and "instance" under MIG}. They are
 * all of one model, that of the first match, so that a build suits whichever is free first. */
json_t *inventory_match(const json_t *inventory, const char *device, GError **error);
const json_t *inventory_find(const json_t *inventory, const char *uuid);
