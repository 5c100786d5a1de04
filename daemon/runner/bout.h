/* A bout: one round of one case. The sides warm up, take turns in short blocks, and are checked again. */
#pragma once

#include "daemon/runner/crew.h"
#include "daemon/runner/trial.h"
#include "daemon/stats/pace.h"

typedef struct {
    uint32_t round; /* from 1 */
    PaceLimits limits;
    bool recheck; /* compare the outcome after timing with the one from verifying */
} BoutPlan;

typedef enum {
    BOUT_DONE,    /* every leg that took part has one more round */
    BOUT_AGAIN,   /* the GPU was throttled, and nothing was kept */
    BOUT_SPOILED, /* a leg broke, or a foreign process came: nothing was kept, and the crew must be replaced
                   */
    BOUT_CROWDED, /* the sides do not fit on the GPU together */
    BOUT_FATAL,
} BoutResult;

/* Times the legs that are open, still owe this round, and have a worker in the crew. */
BoutResult bout_run(Crew *crew, Trial *trial, const BoutPlan *plan, GError **error);
