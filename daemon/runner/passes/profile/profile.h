/* The profile pass: which functions a case's change is in. Unlike the passes of pass.h it has rounds, in
 * which the variants take turns. It runs last, and nothing that happens in it changes a verdict. */
#pragma once

#include "daemon/runner/job/measurement.h"
#include "daemon/runner/watch/watch.h"

/* Returns whether there was any case to profile. */
bool profile_pass(Measurement *measurement, Watch *watch);
