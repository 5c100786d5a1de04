/* Cases whose result changes from call to call on the baseline too, as when a call alters its input. The
 * variants make different numbers of calls while they are timed, so those outcomes cannot be compared. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Compares the results of each case that `drifts` with the baseline after equal numbers of calls. One that
 * differs fails, and all are in doubt if the baseline does not repeat itself. No other worker may hold the
 * GPU. */
bool drift_check(Measurement *measurement, GError **error);
