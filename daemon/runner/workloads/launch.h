/* How the process that serves a variant's workload is started. */
#pragma once

#include "daemon/runner/workloads/kind.h"

/* What a process is started for. */
typedef struct {
    const char *name; /* the PASS of a worker's `open` request */
    bool is_first;    /* the cases run for the first time, so their output is logged and the fence sees their
                         files */
    /* Adds what measures the process, which no process that is timed may have. It may be NULL. */
    bool (*instrument)(const PlacedVariant *placed, Launch *launch, GError **error);
    /* The user's tool starts it. A worker then loads the build's own library and finds its channel through
     * ATTACH_VARIABLE, and a command has no worker. */
    bool is_debugged;
} Purpose;

extern const Purpose for_verifying, for_timing;

/* The variant's environment, with what a tracer needs to choose its CUPTI. */
GStrv launch_environment(const PlacedVariant *placed);

bool launch_prepare(Launch *launch, const PlacedVariant *placed, const Purpose *purpose, uint32_t round,
                    GError **error);
/* Sets a variable of the process's, or with NULL unsets it. */
void launch_set(Launch *launch, const char *name, const char *value);
void launch_clear(Launch *launch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Launch, launch_clear)
