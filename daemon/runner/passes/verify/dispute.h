/* Mismatches that may be no variant's fault, because the code that they are held against is itself unsteady.
 */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Compares a result's outcome after repeated calls with the reference's first. Sets `*mismatch` to what is
 * plainly different, or to NULL, and adds the rest to the result's dispute. The baseline must go first: the
 * labels in which it has a mismatch are not compared again. */
bool dispute_recheck(CaseResult *case_result, VariantResult *result, const char *path, char **mismatch,
                     GError **error);
/* Tells the user of such a mismatch of the baseline's, and marks the case for drift_check(). */
void dispute_note_drift(CaseResult *case_result, const char *mismatch);
/* Runs the reference and the baseline again, and ends every dispute: its result fails, or is in doubt. Also
 * runs drift_check(). No other worker may hold the GPU. `case_results` are all of the job's, in order. */
bool dispute_settle(Attempt *attempt, const GPtrArray *case_results, GError **error);
