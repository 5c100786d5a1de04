/* The build stage: gives every variant a cache entry in the build cache, with its checkout and its build. */
#pragma once

#include "daemon/runner/job/attempt.h"

bool build_stage(Attempt *attempt, GError **error);
/* Places the variants in the cache entries that the build stage chose, or builds again if a job has changed
 * one since.
 */
bool build_restore(Attempt *attempt, GError **error);
/* After measuring: fails if a build was changed while another job ran on it too. */
bool build_confirm(const Attempt *attempt, GError **error);
/* Removes the cache entries that were for this job alone. */
void build_release(const Attempt *attempt);
