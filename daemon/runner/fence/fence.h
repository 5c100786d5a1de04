/* The fence refuses a variant that was seen to run other code than its own, or to lack the user's data.
 *
 * Processes are seen if they were started with footprint_watch(). Each call here judges what they have done
 * since the last. */
#pragma once

#include "daemon/runner/job/attempt.h"
#include "daemon/runner/job/footprint.h"

/* Of a build command that has succeeded. */
bool fence_build(const PlacedVariant *placed, const Footprint *footprint, GError **error);
/* Once all variants have run the spec's check. */
bool fence_checks(Attempt *attempt, GError **error);
/* Once all variants have run every case. It also sets the attempt's `variants_share_files`. */
bool fence_workloads(Attempt *attempt, GError **error);

/* If a variant failed for want of a file that git ignores, these add that to the error. They read the
 * attempt's `blame`. */
void fence_explain(const PlacedVariant *placed, const Footprint *footprint, GError **error);
void fence_explain_loading(const Attempt *attempt, GError **error);
