/* The self-check's questions: a workload whose answers are known, measured as a variant's own would be. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Adds to `failures` a Pair of each metric that gave a wrong answer or none, and the reason. It runs in the
 * variant's environment, and with `cupti`, a path, traces with that library. None of the job's processes may
 * be running. */
void known_answers_check(Attempt *attempt, const PlacedVariant *placed, const char *cupti,
                         GPtrArray *failures);
