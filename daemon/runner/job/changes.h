/* What a candidate does differently from the baseline, besides taking another time. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Appends short phrases such as "+1 cudaStreamSynchronize" and "kernels 3 → 2". */
void changes_describe(const VariantResult *baseline, const VariantResult *result, GPtrArray *phrases);
/* Where much of a call's time is not on the GPU, appends to `notes` what the GPU's part did. */
void changes_note_device_time(const VariantResult *baseline, const VariantResult *result, GPtrArray *notes);

/* Why the result lacks the metric; or if it has that as a counter, why its baseline does. */
const char *changes_why_missing(const CaseResult *case_result, const VariantResult *result,
                                const char *metric);
/* The case's limit under `max_increase`, its own or the gate's; or infinity. */
double changes_limit(const CaseResult *case_result, const char *counter);
/* Judges the result's counters against gate.max_increase, and appends a note for each that is past its limit
 * or cannot be judged. A trace that was asked for and is partial cannot be judged either. */
Gate changes_judge(const CaseResult *case_result, const VariantResult *result, GPtrArray *notes);
