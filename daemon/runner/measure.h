/* The measure stage, which holds the device: check, verify, time, and decide the gate. */
#pragma once

#include "daemon/runner/job/attempt.h"

bool measure_stage(Attempt *attempt, GError **error);
