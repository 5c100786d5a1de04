#include "daemon/runner/passes/kernels/kernel_times.h"

#include <math.h>

#include "daemon/runner/passes/kernels/blame.h"

void kernel_times_add(VariantResult *result, uint32_t round, const Trace *trace, int64_t calls)
{
    GPtrArray *rounds = result->kernel_rounds;
    if (result->placed->attempt->spec->measure.profile == PROFILE_NONE)
        return;
    g_ptr_array_set_free_func(rounds, kernel_round_free);
    g_ptr_array_set_size(rounds, (int)round);
    if (!rounds->pdata[round - 1])
        rounds->pdata[round - 1] = kernel_round_new();
    kernel_round_add(rounds->pdata[round - 1], trace, calls);
}

static bool has_device_time(const VariantResult *result)
{
    return result_is_sound(result) && !isnan(result_median_ns(result, TIME_DEVICE));
}

void kernel_times_blame(CaseResult *case_result)
{
    const Spec *spec = case_result->attempt->spec;
    const VariantResult *baseline = case_result_baseline(case_result);
    EACH_RESULT(result, case_result) {
        bool changed = verdict_is_change(&result->estimate),
             changed_on_device = verdict_is_change(&result->device.estimate);
        if (!result_is_compared(result) || !has_device_time(result) || !has_device_time(baseline) ||
            !(changed || changed_on_device || spec->measure.profile == PROFILE_ALL))
            continue;
        /* The gaps are no part of device_ns. */
        BlameRule rule = { spec->measure.threshold, 0, spec->measure.metric != TIME_DEVICE };
        if (changed && !changed_on_device)
            rule.change_ns = (result->estimate.ratio - 1) * result_median_ns(baseline, spec->measure.metric);
        blame_kernels(baseline->kernel_rounds, result->kernel_rounds, &rule, result->causes);
    }
}
