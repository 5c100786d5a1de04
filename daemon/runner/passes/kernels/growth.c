#include "daemon/runner/passes/kernels/growth.h"

#include <inttypes.h>
#include <math.h>

bool growth_is_limited(const Spec *spec)
{
    return json_object_size(spec->gate.max_kernel_increase) > 0;
}

GrowthRule growth_rule(const Spec *spec)
{
    GrowthRule rule = { 0 };
    for (int figure = 0; figure < KERNEL_N_FIGURES; figure++) {
        const json_t *limit = json_object_get(spec->gate.max_kernel_increase, kernel_figure_names[figure]);
        rule.limits[figure] = limit ? json_number_value(limit) : NAN;
        rule.least_removed[figure] = INT64_MAX;
    }
    return rule;
}

void growth_rule_add_removed(GrowthRule *rule, const Match *match)
{
    rule->any_removed = true;
    for (KernelQuantity figure = 0; figure < KERNEL_N_FIGURES; figure++) {
        int64_t value = instance_figure(&match->of[BEFORE], figure);
        rule->least_removed[figure] = MIN(rule->least_removed[figure], value);
    }
}

static Gate judge_figure(const GrowthRule *rule, const Match *match, KernelQuantity figure, GPtrArray *notes)
{
    const char *name = kernel_figure_names[figure];
    bool paired = match_is_paired(match);
    int64_t before = paired ? instance_figure(&match->of[BEFORE], figure) : rule->least_removed[figure];
    int64_t after = instance_figure(&match->of[AFTER], figure);
    if (before == NO_INT || after == NO_INT) {
        texts_printf(notes, "gate.max_increase limits %s, which is not known", name);
        return GATE_INCOMPLETE;
    }
    if ((double)(after - before) <= rule->limits[figure])
        return GATE_PASS;
    if (!paired) {
        texts_printf(notes, "if it replaces a kernel that was removed, %s may have risen by %" PRId64, name,
                     after - before);
        return GATE_INCOMPLETE;
    }
    texts_printf(notes, "%s rose by %" PRId64 ", and gate.max_increase allows %g", name, after - before,
                 rule->limits[figure]);
    return GATE_FAIL;
}

Gate growth_judge(const GrowthRule *rule, const Match *match, GPtrArray *notes)
{
    bool comparable = match_is_paired(match) ? match->of[BEFORE].digest != match->of[AFTER].digest
                                             : match->of[AFTER].definition && rule->any_removed;
    Gate gate = GATE_PASS;
    for (KernelQuantity figure = 0; comparable && figure < KERNEL_N_FIGURES; figure++) {
        Gate own = isnan(rule->limits[figure]) ? GATE_PASS : judge_figure(rule, match, figure, notes);
        gate = MAX(gate, own);
    }
    return gate;
}
