/* The trace and allocation passes: count what a warm call does, in processes that are never timed. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/watch/watch.h"

/* Fills in the counters of every result that was timed. */
bool probe_passes(Attempt *attempt, const GPtrArray *case_results, Watch *watch, GError **error);
/* Journals, once for each variant, the reason for every metric that a timed result may turn out to lack. */
void probe_record_unmeasured(const Attempt *attempt);

/* For a harness, which takes its own turns: the job's timeline, emptied. */
Journal *probe_open_timeline(const Attempt *attempt, GError **error);
