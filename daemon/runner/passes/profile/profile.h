#pragma once

#include "daemon/runner/job/measurement.h"
#include "daemon/runner/watch/watch.h"

bool profile_pass(Measurement *measurement, Watch *watch);
