/* For a job with `compare`: which setting is best, and which cannot be told from it. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Sets the case's `best`. A result that is settled against the baseline is opened again while it contends for
 * the lead. */
void tuning_judge(CaseResult *case_result, const VerdictRule *rule, bool look, bool last);
