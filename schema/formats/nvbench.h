/* The parts of nvbench's files from which a program's cases are listed. */
#pragma once

#include "schema/spec/cases.h"

Case *nvbench_state_case(const char *benchmark, const json_t *state);
/* The value of a state's summary, in nvbench's own unit; or NaN. */
double nvbench_summary(const json_t *state, const char *tag);
/* The `benchmarks` that --jsonlist-benches printed, perhaps among other lines, each with the `states` that
 * its axes give. NULL if there is no such list, or if it has more states than a job can have cases. */
json_t *nvbench_expand_list(const char *printed);
