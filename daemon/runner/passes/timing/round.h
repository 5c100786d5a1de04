/* A round: a fresh worker set gives every open case its round, and on a GPU then another that is traced. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/passes/timing/worker_set.h"

/* What lasts from one round to the next. */
typedef struct {
    WorkerSet *worker_set;
    GPtrArray *open; /* cases */
    double tick_ns;
    bool alternating;   /* the variants cannot share the GPU, so each runs its whole round alone */
    bool traces_afresh; /* a case cannot be set up twice, so the traced rounds have a worker set of their own
                         */
} RoundState;

void round_start_alternating(RoundState *state, const char *cause);
/* With `recheck`, outcomes are compared again after timing. No worker is left running. */
bool round_run(RoundState *state, uint32_t round, bool recheck, GError **error);
