/* The build stage: gives every side a slot in the build cache, with its checkout and its build. */
#pragma once

#include "daemon/runner/job/attempt.h"

bool build_stage(Run *run, GError **error);
/* Places the sides in the slots that the build stage chose, or builds again if a job has changed one since.
 */
bool build_restore(Run *run, GError **error);
/* After measuring: fails if a build was changed while another job ran on it too. */
bool build_confirm(const Run *run, GError **error);
/* Removes the slots that were for this job alone. */
void build_release(const Run *run);
