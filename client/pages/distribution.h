/* One side's samples of a case, reduced to what its plots show. */
#pragma once

#include "schema/util/json.h"

/* `rounds` is a member of a case's `samples`. Returns the `count` of samples, evenly spaced `quantiles` of
 * them (all, if they are few), and `rounds`, pairs of a round and its median. NULL if none has that metric.
 */
json_t *distribution_new(const json_t *rounds, const char *metric);
