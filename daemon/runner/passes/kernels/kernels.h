/* Compares the CUDA code in each variant's build with the baseline's. It needs no GPU. */
#pragma once

#include "daemon/runner/job/measurement.h"

/* Journals the report's `kernels` and `device_code`, and adds to the measurement's `kernel_tally`. What it
 * cannot do becomes a note. Of a job's shards, only the first does anything. */
void kernels_compare(Measurement *measurement);
