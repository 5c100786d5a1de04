/* Chooses how long each piece's slices are. Both steps take an array of SlicedSuite. */
#pragma once

#include "daemon/runner/harness/sliced.h"

/* Gives every piece a long slice, which is left as its variants' latest runs, for the catalog. */
bool lengths_survey(const GPtrArray *suites, GError **error);
/* Once the suites have their cases: tries short slices against long ones, and uses the latest runs up. A
 * piece that is still in doubt at the deadline keeps the long ones. */
bool lengths_choose(const GPtrArray *suites, int64_t deadline_ns, GError **error);
