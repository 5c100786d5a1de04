/* A round: a fresh worker set times every open case once, and on a GPU then once more while it traces. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/passes/timing/worker_set.h"

/* What lasts from one round to the next. */
typedef struct {
    WorkerSet *worker_set;
    GPtrArray *open; /* cases */
    double tick_ns;
    bool alternating;   /* the variants cannot share the GPU, so each runs its whole round alone */
    bool traces_afresh; /* a case cannot be set up twice, so tracing has a worker set of its own */
} RoundState;

void round_start_alternating(RoundState *state, const char *cause);
/* With `recheck`, outcomes are compared again after timing. No worker is left running. */
bool round_run(RoundState *state, uint32_t round, bool recheck, GError **error);
