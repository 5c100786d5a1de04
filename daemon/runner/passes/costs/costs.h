/* The costs pass: what a warm time hides, where the rounds have not shown it. docs/costs.md has the method.
 */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/watch/watch.h"

/* Sets what verifying has settled: a variant that loads no compiler makes no builds. */
void costs_begin(Measurement *measurement);
/* Starts fresh processes for the cases that need them, and journals those cases again. Its allowances follow
 * from `job_ns`, the time that verifying and the rounds took. It cannot fail the job. */
void costs_pass(Measurement *measurement, Watch *watch, double job_ns);
/* Adds to the variant's `unmeasured` the reasons for the metrics that it may lack. */
void costs_list_unmeasured(const PlacedVariant *placed, GPtrArray *unmeasured);
