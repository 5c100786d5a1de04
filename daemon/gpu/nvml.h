/* NVML, opened at run time. Only matrix-run uses it: it can block, and it keeps the driver's files open. A
 * reading that the driver cannot give is null. */
#pragma once

#include "schema/util/json.h"

typedef struct Nvml Nvml;

Nvml *nvml_open(GError **error);
void nvml_free(Nvml *nvml);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Nvml, nvml_free)

/* Every GPU, as nvml_describe() gives it. */
json_t *nvml_list(Nvml *nvml, GError **error);
/* Identity, modes and present readings; NULL if there is no such GPU. */
json_t *nvml_describe(Nvml *nvml, const char *uuid);
/* The ids of the processes that compute on it. In a container they may be the host's: never signal one. */
json_t *nvml_processes(Nvml *nvml, const char *uuid);
/* What is holding its clocks down now, or NULL. */
const char *nvml_throttling(Nvml *nvml, const char *uuid);
