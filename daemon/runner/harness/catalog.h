/* Which cases a harness has: the selected ones of those that any variant reported in the first round. */
#pragma once

#include "daemon/runner/harness/suite.h"

/* Adds the cases to the measurement, with every result's parity set, and lends each suite its own. A suite
 * that could not be compared at all stands as one case, under its own name. */
bool catalog_add_suites(Measurement *measurement, const GPtrArray *suites, GError **error);
