/* A round: a fresh crew gives every open trial its bout, and on a GPU then another that is traced. */
#pragma once

#include "daemon/runner/passes/timing/worker_set.h"
#include "daemon/runner/job/case_result.h"

/* What lasts from one round to the next. */
typedef struct {
    Crew *crew;
    GPtrArray *open; /* trials */
    double tick_ns;
    bool alternating;   /* the sides cannot share the GPU, so each runs its whole round alone */
    bool traces_afresh; /* a case cannot be set up twice, so the traced bouts have a crew of their own */
} Ring;

void round_start_alternating(Ring *ring, const char *cause);
/* With `recheck`, outcomes are compared again after timing. No worker is left running. */
bool round_play(Ring *ring, uint32_t round, bool recheck, GError **error);
