/* Measures a harness: a program that does its own timing, and writes another tool's result file. */
#pragma once

#include "daemon/runner/job/measurement.h"
#include "daemon/runner/watch/watch.h"

typedef struct Harness Harness;

/* Runs the first round, which gives the measurement its cases and their parity. */
Harness *harness_start(Measurement *measurement, Watch *watch, GError **error);
/* Runs the other rounds and the passes, and journals the cases. */
bool harness_finish(Harness *harness, GError **error);
void harness_free(Harness *harness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Harness, harness_free)
