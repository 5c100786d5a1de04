/* A job's builds, from the stage that makes them to the end of the stage that measures them. */
#pragma once

#include "daemon/runner/job/attempt.h"

bool build_stage(Attempt *attempt, GError **error);
/* Whether the job's cache entries are still as it had them. Asking tells gc that they are wanted. */
bool build_is_kept(const Attempt *attempt);
/* Places the variants where the build stage did, or builds again if a job has changed a cache entry since. */
bool build_restore(Attempt *attempt, GError **error);
/* After measuring: fails if an image has changed, or a build while another job ran on it too. */
bool build_confirm(Attempt *attempt, GError **error);
/* Removes the copies and the cache entries that were for this job alone. */
void build_release(const Attempt *attempt);
