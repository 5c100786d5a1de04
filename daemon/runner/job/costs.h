/* A result's first call, CPU time and memory: their samples, verdicts and limits. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/stats/cost.h"

/* A sample whose value is not positive was not measured, and is left out. */
void costs_add(VariantResult *result, Cost cost, CostSample sample);
/* Drops the samples from that pair on. */
void costs_forget(VariantResult *result, Cost cost, uint32_t pair);
/* NaN without samples. */
double costs_median(const VariantResult *result, Cost cost);
/* A smaller difference is no change. */
double costs_floor(const VariantResult *baseline, Cost cost);
/* The case's limit under `max_ratio`, its own or the gate's; or infinity. */
double costs_limit(const CaseResult *case_result, const Metric *metric);
/* Against the baseline. It has no rounds if they have no pair in common. */
Estimate costs_estimate(const CaseResult *case_result, const VariantResult *result, Cost cost);

/* Sets the estimates of the row's readings, and adds a phrase to its `changes` for each that changed. */
void costs_fill_row(ReportRow *row, const CaseResult *case_result, const VariantResult *result);
/* Appends a note for each variant whose first call dwarfs a warm one. */
void costs_note_first_calls(const CaseResult *case_result, GPtrArray *notes);
/* Sets what gate.max_ratio makes of the result, and appends a note for each limit that it does not pass. */
void costs_judge(const CaseResult *case_result, const VariantResult *result, GateRow *facts,
                 GPtrArray *notes);
/* For any peak of resident memory. */
CostRule costs_peak_rule(VerdictRule verdict);
