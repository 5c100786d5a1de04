/* Which cases a harness has: the selected ones of those that any side reported in the first round. */
#pragma once

#include "daemon/runner/harness/suite.h"

/* Returns the trials, with every leg's parity set, and lends each suite its own. A suite that could not be
 * compared at all stands as one case, under its own name. */
GPtrArray *roster_draw_up(Run *run, const GPtrArray *suites, GError **error);
