/* Judges kernels against gate.max_increase. docs/kernels.md has the rule. */
#pragma once

#include "daemon/runner/passes/kernels/matches.h"

typedef struct {
    double limits[KERNEL_N_FIGURES];         /* NaN where there is none */
    int64_t least_removed[KERNEL_N_FIGURES]; /* among the kernels that are gone; NO_INT if one lacks it */
    bool any_removed;
} GrowthRule;

bool growth_is_limited(const Spec *spec);
GrowthRule growth_rule(const Spec *spec);
/* An added kernel may stand in for one of these. */
void growth_rule_add_removed(GrowthRule *rule, const Match *match);
/* Appends a note for each limit that the match does not pass. */
Gate growth_judge(const GrowthRule *rule, const Match *match, GPtrArray *notes);
