/* A bout: one round of one case. The sides warm up, take turns in short blocks, and are checked again. */
#pragma once

#include "daemon/runner/passes/timing/worker_set.h"
#include "daemon/runner/job/case_result.h"
#include "daemon/stats/pace.h"

typedef struct {
    uint32_t round; /* from 1 */
    PaceLimits limits;
    bool recheck;   /* compare the outcome after timing with the one from verifying */
    bool traced;    /* the workers are tracing, and the bout gives device_ns alone */
    bool rehearsal; /* nothing is kept */
} BoutPlan;

typedef enum {
    BOUT_DONE,    /* every leg that took part has its times for this round */
    BOUT_SPOILED, /* the GPU was disturbed: nothing was kept, and the crew must be replaced */
    BOUT_BROKE,   /* likewise, because of a mishap */
    BOUT_FATAL,
} BoutResult;

typedef struct {
    Leg *leg;
    GError *problem;
} Mishap;

static inline void mishap_clear(Mishap *mishap)
{
    g_clear_error(&mishap->problem);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mishap, mishap_clear)

/* Whether the leg is open, still owes such a bout in this round, and has a worker in the crew. */
bool bout_includes(const Crew *crew, const Trial *trial, const Leg *leg, const BoutPlan *plan);
BoutResult bout_run(Crew *crew, Trial *trial, const BoutPlan *plan, Mishap *mishap, GError **error);
