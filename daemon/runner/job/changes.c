#include "daemon/runner/job/changes.h"

#include <math.h>

#include "daemon/gpu/tally.h"
#include "schema/util/text.h"

static int64_t call_count(const VariantResult *result, const char *name)
{
    const TracedName *call = list_find(result->names->calls, name);
    return call ? call->count : 0;
}

/* Of all CUDA calls, those that can make the host wait are the ones that explain a time. */
static void describe_call(GPtrArray *phrases, const char *name, int64_t more)
{
    if (more && (tally_is_sync(name) || g_regex_match_simple("Query$|^cu(da)?(MemFree|Free)", name, 0, 0)))
        texts_printf(phrases, "%+d %s", (int)more, name);
}

static void describe_counter(GPtrArray *phrases, const Metric *metric, double before, double after)
{
    if (!(fabs(after - before) > metric->noise * before))
        return;
    g_autofree char *first =
        text_quantity(metric->as_difference ? fabs(after - before) : before, metric->unit);
    g_autofree char *second = text_quantity(after, metric->unit);
    if (metric->as_difference)
        texts_printf(phrases, "%c%s %s", after > before ? '+' : '-', first, metric->label);
    else
        texts_printf(phrases, "%s %s → %s", metric->label, first, second);
}

static bool builds_only_in_call(const VariantResult *result)
{
    return figures_value(result->counters, metric_table[METRIC_JIT_BUILDS].name) ==
           figures_value(result->counters, metric_table[METRIC_FIRST_CALL_BUILDS].name);
}

void changes_describe(const VariantResult *baseline, const VariantResult *result, GPtrArray *phrases)
{
    if (baseline->names && result->names) {
        EACH(const TracedName, call, result->names->calls)
            describe_call(phrases, call->name, call->count - call_count(baseline, call->name));
        EACH(const TracedName, call, baseline->names->calls)
            if (!call_count(result, call->name))
                describe_call(phrases, call->name, -call->count);
    }
    for (int rank = 1; metric_of_rank(rank); rank++) {
        const Metric *metric = metric_of_rank(rank);
        if (metric == &metric_table[METRIC_FIRST_CALL_BUILDS] && builds_only_in_call(baseline) &&
            builds_only_in_call(result))
            continue; /* jit_builds has said the same */
        describe_counter(phrases, metric, figures_value(baseline->counters, metric->name),
                         figures_value(result->counters, metric->name));
    }
}

void changes_note_device_time(const VariantResult *baseline, const VariantResult *result, GPtrArray *notes)
{
    const double notable_share = 0.2;
    double before_ns = result_median_ns(baseline, TIME_DEVICE),
           after_ns = result_median_ns(result, TIME_DEVICE);
    double share = fmax(1 - before_ns / result_median_ns(baseline, TIME_COMPLETED),
                        1 - after_ns / result_median_ns(result, TIME_COMPLETED));
    if (isnan(after_ns) || !(share > notable_share))
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "launching and waiting take %s%.0f%% of the time",
                    result == baseline ? "" : "up to ", 100 * share);
    const Estimate *estimate = &result->device.estimate;
    g_autofree char *before = text_quantity(before_ns, "ns");
    g_autofree char *after = text_quantity(after_ns, "ns");
    if (result->placed->attempt->spec->measure.metric == TIME_DEVICE)
        g_string_append(text, ", which device_ns leaves out");
    else if (!estimate->rounds)
        g_string_append_printf(text, "; device_ns is %s", after);
    else if (isnan(estimate->low))
        g_string_append_printf(text, "; device_ns %s → %s", before, after);
    else
        g_string_append_printf(text, "; device_ns %s → %s, %.2f× [%.2f, %.2f] %s", before, after,
                               estimate->ratio, estimate->low, estimate->high,
                               verdict_names[estimate->verdict]);
    texts_add(notes, text->str);
}

const char *changes_why_missing(const CaseResult *case_result, const VariantResult *result,
                                const char *metric)
{
    if (!isnan(figures_value(result->counters, metric)))
        result = case_result_baseline(case_result);
    const char *why = figures_why(result->counters, metric);
    return why ? why
               : pairs_get(case_result->measurement->variants[result->placed->position].unmeasured, metric);
}

static const char *why_trace_is_partial(const VariantResult *result)
{
    return figures_why(result->counters, metric_table[METRIC_KERNEL_LAUNCHES].name);
}

double changes_limit(const CaseResult *case_result, const char *counter)
{
    const json_t *limit = json_object_get(case_result->attempt->spec->gate.max_increase, counter);
    return limits_increase(case_result->limits, counter, limit ? json_number_value(limit) : INFINITY);
}

Gate changes_judge(const CaseResult *case_result, const VariantResult *result, GPtrArray *notes)
{
    const VariantResult *baseline = case_result_baseline(case_result);
    if (!result_was_timed(result) || !result_was_timed(baseline))
        return GATE_PASS;
    const VariantResult *traced = why_trace_is_partial(result) ? result : baseline;
    const char *partial = why_trace_is_partial(traced);
    if (partial)
        texts_printf(notes, "the trace of %s is incomplete: %s", traced->placed->variant->name, partial);
    Gate gate = partial ? GATE_INCOMPLETE : GATE_PASS;
    g_autofree const char **counters = metric_names(COUNTER_METRICS);
    for (const char **name = counters; *name; name++) {
        const char *metric = *name;
        double limit = changes_limit(case_result, metric);
        if (isinf(limit))
            continue;
        double increase = figures_value(result->counters, metric) - figures_value(baseline->counters, metric);
        if (isnan(increase)) {
            gate = MAX(gate, GATE_INCOMPLETE);
            if (!partial)
                texts_printf(notes, "%s is gated but was not measured: %s", metric,
                             changes_why_missing(case_result, result, metric));
        } else if (increase > limit) {
            gate = GATE_FAIL;
            g_autofree char *by = text_quantity(increase, metric_unit(metric));
            g_autofree char *allowed = text_quantity(limit, metric_unit(metric));
            bool is_own = !isnan(limits_increase(case_result->limits, metric, NAN));
            texts_printf(notes, "%s rose by %s a call, and %s allows %s", metric, by,
                         is_own ? "gate.cases" : "gate.max_increase", allowed);
        }
    }
    return gate;
}
