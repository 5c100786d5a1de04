/* The parts of a report that are derived from the rest of it. */
#pragma once

#include "schema/util/json.h"

/* Counts a report's cases by result. Every case is counted under exactly one of them. */
typedef struct Summary Summary;

Summary *summary_new(void);
void summary_free(Summary *summary);
void summary_add(Summary *summary, const json_t *entry);
json_t *summary_describe(const Summary *summary);
/* For a job with `compare`: collects each case's {case, variant, ties}. The array is borrowed. */
void summary_add_best(Summary *summary, const json_t *entry);
const json_t *summary_best(const Summary *summary);

/* The facts in which the variants' environments differ: a list of {key, values by variant}. */
json_t *summary_differences(const json_t *variants);
/* What differs between two jobs' environments, apart from passing readings: a list of {key, before, after}.
 */
json_t *summary_changes(json_t *before, json_t *after);
