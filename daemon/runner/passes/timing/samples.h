/* The times of one result's blocks in one round, and what the result keeps of them. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/stats/pace.h"

typedef struct {
    Block block;
    int64_t lead_in; /* further untimed calls, ahead of the first block */
    bool by_totals;
    size_t blocks;
    double call_ns[TIME_N_METRICS][PACE_MAX_BLOCKS]; /* NaN for a metric that the round does not give */
} Samples;

double samples_log_ratio(double own_ns, double baseline_ns);
/* A command's first block has had no warm-up, so it is passed over where enough are left. */
size_t samples_first_warm_block(const Samples *samples);

/* Adds them to the result's latest round. `baseline` has the blocks that they alternated with, or is NULL. */
void samples_keep(CaseResult *case_result, VariantResult *result, const Samples *samples,
                  const Samples *baseline, double tick_ns);
/* Takes the latest round back from the open results, so that they play it again. */
void samples_forget(CaseResult *case_result, uint32_t round);
/* Journals the latest round of those results. */
void samples_record(const CaseResult *case_result, const GPtrArray *results, uint32_t round);
