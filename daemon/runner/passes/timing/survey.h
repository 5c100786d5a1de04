/* The survey: one long run of a case, ahead of its first round. It checks call after call, and looks for what
 * short blocks would hide: rare slow calls, and work that is left until the result is read. */
#pragma once

#include "daemon/runner/passes/timing/worker_set.h"
#include "daemon/runner/job/case_result.h"
#include "daemon/stats/pace.h"

/* The crew has the case open for a recheck on each of `legs`, and has warmed it up. A wrong result fails its
 * leg. On an error, `*addressed` is the leg that it is about. */
bool survey_run(Crew *crew, Trial *trial, const GPtrArray *legs, const PaceLimits *limits, Leg **addressed,
                GError **error);
