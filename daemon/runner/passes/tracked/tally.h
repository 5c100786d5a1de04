/* A tracked case's numbers over the rounds, and what they decide. docs/asv.md has the rule. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Adds a round to the open results, and journals it. `values` has a number for each, by position. */
void tally_add_round(CaseResult *case_result, const double *values, uint32_t round);
/* Sets the estimates, and closes the results that need no more rounds. With `last`, that is all of them. */
void tally_judge(CaseResult *case_result, const VerdictRule *rule, bool last);
