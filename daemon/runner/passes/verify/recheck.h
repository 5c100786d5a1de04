/* Checks outcomes again while a case is timed, after repeated calls. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Compares a result's outcome with the reference's first. Sets `*mismatch` to what is
 * plainly different, or to NULL, and adds the rest to the result's dispute. The baseline must go first: the
 * labels in which it has a mismatch are not compared again. */
bool recheck_outcome(CaseResult *case_result, VariantResult *result, const char *path, char **mismatch,
                     GError **error);
/* Tells the user of such a mismatch of the baseline's, and marks the case for drift_check(). */
void recheck_note_drift(CaseResult *case_result, const char *mismatch);
/* Compares the labels of those differences no more, and takes them out of every dispute. */
void recheck_leave_out(CaseResult *case_result, const GPtrArray *differences);
