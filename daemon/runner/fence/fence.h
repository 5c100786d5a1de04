/* The fence refuses a side that was seen to run other code than its own, or to lack the user's data.
 *
 * Processes are seen if they were started with footprint_watch(). Each call here judges what they have done
 * since the last. */
#pragma once

#include "daemon/runner/fence/footprint.h"

/* Of a build command that has succeeded. */
bool fence_build(const Side *side, const Footprint *footprint, GError **error);
/* Once all sides have run the spec's check. */
bool fence_checks(Run *run, GError **error);
/* Once all sides have run every case. It also sets the run's `sides_share_files`. */
bool fence_workloads(Run *run, GError **error);

/* If a side failed for want of a file that git ignores, these add that to the error. They read the job's
 * `failure`, which run_blame() has filled. */
void fence_explain(const Side *side, const Footprint *footprint, GError **error);
void fence_explain_loading(const Run *run, GError **error);
