/* Whether this GPU, driver and CUPTI give known answers, and what follows for a job if they do not. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/watch/watch.h"

/* Checks each side on the GPU with the CUPTI that it has been seen to use, or else the one that it would
 * find, and records the outcome. What has been checked is not checked again. None of the job's processes may
 * be running. */
void selfcheck_update(Run *run, Watch *watch);
bool selfcheck_has_failed(const Side *side, TimeMetric metric);
/* Withdraws the trial's metrics that failed their check. */
void selfcheck_apply(Trial *trial);
/* Names them in the job's report, once it is known which CUPTI each side uses. */
void selfcheck_note(Run *run);
