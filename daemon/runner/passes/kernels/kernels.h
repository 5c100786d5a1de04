#pragma once

#include "daemon/runner/job/measurement.h"

void kernels_compare(Measurement *measurement);
