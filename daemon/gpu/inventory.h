/* The host's GPUs, as the daemon learns of them: from a child process, so that it never loads a driver. */
#pragma once

#include "schema/gpu.h"

#define INVENTORY(X)                                                                                         \
    X(TEXT, cpu) /* its model */                                                                             \
    X(LIST, cards, card)                                                                                     \
    X(TEXT, no_gpus) /* why there are none */
DECLARE_RECORD(Inventory, inventory, INVENTORY)

/* What that child does. It leaves `cpu` empty. */
Inventory *inventory_ask_drivers(void);
/* Those that this process's environment admits. This blocks: call it from the thread pool. */
Inventory *inventory_take(void);
/* Drops the GPUs that these variables hide. `environment` has Pairs, or is NULL. */
void inventory_keep_visible(Inventory *inventory, const GPtrArray *environment);
/* Whether a spec's `device` comes down to the CPU, although it would take a GPU. */
bool inventory_leaves_cpu(const Inventory *inventory, const char *device);
/* The GPUs that a spec's `device` may run on: those of the model of the first match. */
GpuChoice *inventory_match(const Inventory *inventory, const char *device, GError **error);
