/* The survey: one long run of a case, ahead of its first round. It checks call after call, and looks for what
 * short blocks would hide: rare slow calls, and work that is left until the result is read. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/passes/timing/worker_set.h"
#include "daemon/stats/pace.h"

/* The worker set has the case open for a recheck on each of `results`, and has warmed it up. A wrong result
 * fails its result. On an error, `*addressed` is the result that it is about. */
bool survey_run(WorkerSet *worker_set, CaseResult *case_result, const GPtrArray *results,
                const PaceLimits *limits, VariantResult **addressed, GError **error);
