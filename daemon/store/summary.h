/* The parts of a report that are derived from the rest of it. */
#pragma once

#include "schema/util/json.h"

/* How many of a report's cases had each result. Every case is counted under exactly one of them. */
json_t *summary_count(const json_t *cases);
/* The facts in which the variants' environments differ: a list of {key, values by variant}. */
json_t *summary_differences(const json_t *variants);
/* What differs between two jobs' environments, apart from passing readings: a list of {key, before, after}.
 */
json_t *summary_changes(json_t *before, json_t *after);
/* For a job with `compare`: each case's {case, variant, ties}. */
json_t *summary_best(const json_t *cases);
