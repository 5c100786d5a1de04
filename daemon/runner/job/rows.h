/* Turns trials into the report's rows and the job's gate. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Journals a row for each gated leg, replacing any earlier one. */
void findings_record(const Trial *trial);
/* Journals each timed leg's medians and counters. */
void findings_record_values(const Trial *trial);
/* Journals what the workload says it could cover, and did not. */
void findings_record_coverage(const Run *run);
/* Journals the gate, with its reasons. */
void findings_record_gate(const Run *run, const GPtrArray *trials, size_t throttled_rounds);
