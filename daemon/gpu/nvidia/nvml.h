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

/* A process that has not worked for this long is idle. The driver takes a sample at least once a second. */
enum { NVML_IDLE_US = 2000000 };
/* The processes on a GPU or a MIG instance: for each its `pid`, `name`, `memory_bytes`, whether it only does
 * `graphics`, and whether it has been `working` since that time of the calendar's. In a container the ids may
 * be the host's: never signal one. */
json_t *nvml_tenants(Nvml *nvml, const char *uuid, int64_t since_us);
/* How much of the driver's latest sample had a kernel running, whoever's it was; or NaN. */
double nvml_busy_percent(Nvml *nvml, const char *uuid);

typedef enum {
    READING_SM_CLOCK,
    READING_MEMORY_CLOCK,
    READING_TEMPERATURE,
    READING_POWER,
    READING_N_KINDS
} GpuReading;
extern const char *const reading_names[READING_N_KINDS];
/* NaN where there is none. */
void nvml_read(Nvml *nvml, const char *uuid, double readings[READING_N_KINDS]);
/* The driver's running total of the time for which the power cap has held the clocks down, or NaN. */
double nvml_power_capped_ns(Nvml *nvml, const char *uuid);
/* The fault that is holding its clocks down now, or NULL. A power cap is none. */
const char *nvml_slowdown(Nvml *nvml, const char *uuid);
