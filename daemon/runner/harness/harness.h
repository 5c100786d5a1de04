/* Measures a harness: a program that does its own timing, and writes another tool's result file. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/watch/watch.h"

/* Returns the trials, timed and journalled. */
GPtrArray *harness_measure(Run *run, Watch *watch, GError **error);
