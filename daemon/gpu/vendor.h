/* What matrixd needs of a maker of GPUs. Each is a folder beside this file, and a line in vendors.c.
 *
 * Only matrix-run calls these functions: a driver can block, and keeps its files open. A GPU or an instance
 * is named by its UUID. */
#pragma once

#include "schema/gpu.h"

typedef enum {
    READING_SM_CLOCK,
    READING_MEMORY_CLOCK,
    READING_TEMPERATURE,
    READING_POWER,
    READING_N_KINDS
} GpuReading;
static const char *const gpu_reading_names[] = { "sm_clock_mhz", "memory_clock_mhz", "temperature_c",
                                                 "power_w" };

/* A process that has not worked for this long is idle. Drivers take a sample at least once a second. */
enum { GPU_IDLE_US = 2000000 };

typedef struct {
    const char *name;
    const char *visible_variable;   /* lists the GPUs that a process may use */
    const char *worker_library;     /* times and traces a worker's calls */
    const char *injection_variable; /* has the driver load that library into an unmodified program */

    /* The rest may be called between these two. */
    bool (*open)(GError **error);
    void (*close)(void);
    /* Appends a Card for each GPU. */
    bool (*list)(GPtrArray *cards, GError **error);
    /* NULL if there is no such GPU. */
    Card *(*describe)(const char *uuid);
    /* Its Tenants, which are `working` if they have since that time of the calendar's; NULL if not known. */
    GPtrArray *(*tenants)(const char *uuid, int64_t since_us);
    /* NaN where there is none. */
    void (*sample)(const char *uuid, double readings[READING_N_KINDS]);
    /* How much of the driver's latest sample had a kernel running, whoever's it was; or NaN. */
    double (*busy_percent)(const char *uuid);
    /* The running total of the time for which the power cap has held the clocks down; or NaN. */
    double (*power_capped_ns)(const char *uuid);
    /* The fault that is holding its clocks down now, or NULL. A power cap is none. */
    const char *(*slowdown)(const char *uuid);
} GpuVendor;
