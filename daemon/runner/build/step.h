/* One command of a variant's build: the spec's own, or that of a harness's target. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Runs it, notes in the cache entry what it used outside, and refuses the variant if it reached another tree.
 * A command that fails is no error: it is blamed, and `failure` says how it ended. `target` may be NULL. */
bool step_run(Attempt *attempt, const PlacedVariant *placed, const char *command, const char *target,
              GError **failure, GError **error);
