/* Which cases a harness has: the selected ones of those that any variant reported in the first round. */
#pragma once

#include "daemon/runner/harness/suite.h"

/* Returns the cases, with every result's parity set, and lends each suite its own. A suite that could not be
 * compared at all stands as one case, under its own name. */
GPtrArray *catalog_of_suites(Attempt *attempt, const GPtrArray *suites, GError **error);
