/* A pair of fresh processes, or one for each variant where there are more, which make one case's first call.
 */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/watch/watch.h"

/* Adds a sample of the first call and the peak to each result that was timed, and counts its builds. Pairs
 * are numbered from 1. Returns false if a process failed, and then its result has the reason in their place.
 */
bool fresh_run_pair(CaseResult *case_result, Watch *watch, uint32_t pair, int64_t limit_ns);
