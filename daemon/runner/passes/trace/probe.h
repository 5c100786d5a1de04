/* The trace and allocation passes: count what a warm call does, in processes that are never timed. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/watch/watch.h"

/* Fills in the counters of every leg that was timed. */
bool probe_passes(Run *run, const GPtrArray *trials, Watch *watch, GError **error);
/* Journals, once for each side, the reason for every metric that a timed leg may turn out to lack. */
void probe_record_unmeasured(const Run *run);

/* For a harness, which takes its own turns: the job's timeline, emptied. */
Journal *probe_open_timeline(const Run *run, GError **error);
