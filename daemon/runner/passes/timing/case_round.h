/* One round of one case. The variants warm up, take turns in short blocks, and are checked again. */
#pragma once

#include "daemon/runner/passes/timing/participant.h"

typedef enum {
    ROUND_DONE,    /* every result that took part has its times for this round */
    ROUND_SPOILED, /* the GPU was disturbed: nothing was kept, and the worker set must be replaced */
    ROUND_BROKE,   /* likewise, because of a worker's fault */
    ROUND_FATAL,
} RoundEnd;

typedef struct {
    VariantResult *result;
    GError *problem;
} WorkerFault;

static inline void worker_fault_clear(WorkerFault *fault)
{
    g_clear_error(&fault->problem);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WorkerFault, worker_fault_clear)

/* Whether the result is open, has yet to be timed as the plan says, and has a worker in the worker set. */
bool case_round_includes(const WorkerSet *worker_set, const CaseResult *case_result,
                         const VariantResult *result, const RoundPlan *plan);
RoundEnd case_round_run(WorkerSet *worker_set, CaseResult *case_result, const RoundPlan *plan,
                        WorkerFault *fault, GError **error);
