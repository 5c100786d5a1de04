/* How an asv case is named from its parameters. The `asv` kind of workload names its own in the same way, so
 * that the two line up. */
#pragma once

#include "schema/util/json.h"

/* An axis's values, from the reprs that asv lists. */
GPtrArray *asv_axis_values(const json_t *reprs);
/* The names of `count` axes: `param_names` if there are as many, or else param1, param2 and so on. */
GPtrArray *asv_axis_names(const json_t *param_names, size_t count);
