/* Turns cases into the report's rows and the job's gate. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Journals a row for each gated result, replacing any earlier one. */
void rows_record(const CaseResult *case_result);
/* Journals each timed result's medians and counters. */
void rows_record_values(const CaseResult *case_result);
/* Journals the gate, with its reasons. */
void rows_record_gate(const Measurement *measurement, size_t throttled_rounds);
