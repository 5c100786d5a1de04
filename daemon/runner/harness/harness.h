/* Measures a harness: a program that does its own timing, and writes another tool's result file. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/watch/watch.h"

/* Returns the cases, timed and journalled. */
GPtrArray *harness_measure(Attempt *attempt, Watch *watch, GError **error);
