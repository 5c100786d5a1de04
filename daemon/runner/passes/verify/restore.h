/* Cases whose calls change their own input on the baseline too, as a sort in place does. Left alone, all
 * calls but the first would be timed on sorted data. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Decides for each such case whether its inputs are put back before every call. No other worker may hold the
 * GPU. */
bool restore_decide(Measurement *measurement, GError **error);
