/* Whether this GPU, driver and CUPTI give known answers, and what follows for a job if they do not. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/watch/watch.h"

/* Checks each variant on the GPU with the CUPTI that it has been seen to use, or else the one that it would
 * find, and records the outcome. What has been checked is not checked again. None of the job's processes may
 * be running. */
void selfcheck_update(Measurement *measurement, Watch *watch);
bool selfcheck_has_failed(const Measurement *measurement, const PlacedVariant *placed, TimeMetric metric);
/* Withdraws the case's metrics that failed their check. */
void selfcheck_apply(CaseResult *case_result);
/* Names them in the job's report, once it is known which CUPTI each variant uses. */
void selfcheck_note(const Measurement *measurement);
