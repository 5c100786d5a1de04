/* The fence refuses a variant that was seen to run other code than its own, or to lack the user's data.
 *
 * Processes are seen if they were started with footprint_watch(). Each call here judges what they have done
 * since the last. */
#pragma once

#include "daemon/runner/job/attempt.h"
#include "daemon/runner/job/footprint.h"

/* Refuses a command whose program times itself, before it is run. */
bool fence_commands(const Attempt *attempt, GError **error);
/* After a build command that began at `started_ns`, by the calendar. It also notes in the cache entry what
 * the command used outside it, and explains `*failure`, if the command has one, as fence_explain_loading()
 * does. */
bool fence_build(const PlacedVariant *placed, int64_t started_ns, GError **failure, GError **error);
/* Once all variants have run the spec's check. */
bool fence_checks(Attempt *attempt, GError **error);
/* Once all variants have run every case. It also sets the attempt's `variants_share_files`. */
bool fence_workloads(Attempt *attempt, GError **error);
/* If the variant that is blamed failed for want of a file that git ignores, adds that to the error. */
void fence_explain_loading(const Attempt *attempt, GError **error);
