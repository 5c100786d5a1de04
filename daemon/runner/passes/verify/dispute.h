/* Mismatches that may be no variant's fault, because the code that they are held against is unsteady. */
#pragma once

#include "daemon/runner/job/measurement.h"

/* Runs the reference and the baseline again, and ends every dispute: its result fails, or is in doubt. Also
 * runs drift_check(). No other worker may hold the GPU. */
bool dispute_settle(Measurement *measurement, GError **error);
