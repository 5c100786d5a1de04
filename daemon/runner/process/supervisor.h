/* Runs a stage under two nested supervisors, so that nothing it starts outlives it. */
#pragma once

#include "schema/util/base.h"

typedef struct {
    int control_fd;     /* or -1 */
    int64_t timeout_ns; /* time spent suspended does not count */
    int (*work)(void *data);
    /* Called once the work and all its descendants are gone. */
    void (*ended)(void *data, bool timed_out, int64_t spent_ns);
    void (*tend)(void *data); /* called several times a second meanwhile; may be NULL */
    void *data;
    bool passes_signals; /* on to the work, which they would otherwise end */
} Supervision;

/* Returns in each of the three processes, with the status for it to exit with. */
int supervisor_run(const Supervision *supervision);
