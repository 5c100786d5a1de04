/* Finds out whether memory that grew in a result's rounds goes on growing. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/watch/watch.h"

/* Adds a note to each case that leaks, and journals it again. It starts no process after `allowance_ns`. */
void leaks_find(Measurement *measurement, Watch *watch, double allowance_ns);
