#pragma once

#include "daemon/runner/job/case_result.h"

/* Puts in doubt the cases that measure code which the candidate's suite has replaced. */
bool replaced_check(Measurement *measurement, GError **error);
