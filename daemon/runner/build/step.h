/* One command of a side's build: the spec's own, or that of a harness's target. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Runs it, notes in the slot what it used outside, and refuses the side if it reached another tree. A command
 * that fails is no error: `failure` says how it ended, and run_blame() has been called. `target` may be NULL.
 */
bool step_run(Run *run, const Side *side, const char *command, const char *target, GError **failure,
              GError **error);
