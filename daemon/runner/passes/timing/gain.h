/* Confirms gains. Rounds repeat a call on the same inputs and outputs, which no user does. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Tries each result of the cases that is `faster` on fresh ones, once, and makes it `unsure` if the gain
 * is lost. No other worker may hold the GPU. */
bool gain_confirm(Measurement *measurement, const GPtrArray *cases, GError **error);
