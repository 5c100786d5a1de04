#include "daemon/runner/job/changes.h"

#include <math.h>

#include "daemon/gpu/tally.h"
#include "schema/util/text.h"

static char *amount(const char *metric, double value)
{
    return text_quantity(value, metric_unit(metric));
}

static int64_t call_count(const VariantResult *result, const char *name)
{
    return json_get_int(json_object_get(json_object_get(result->names, "calls"), name), "count");
}

/* Of all CUDA calls, those that can make the host wait are the ones that explain a time. */
static void describe_calls(json_t *phrases, const VariantResult *baseline, const VariantResult *result)
{
    g_autoptr(json_t) all = json_object();
    json_object_update(all, json_object_get(result->names, "calls"));
    json_object_update(all, json_object_get(baseline->names, "calls"));
    const char *name;
    json_t *entry;
    json_object_foreach(all, name, entry) {
        int64_t more = call_count(result, name) - call_count(baseline, name);
        if (more &&
            (tally_is_sync(name) || g_regex_match_simple("Query$|^cu(da)?(MemFree|Free)", name, 0, 0)))
            json_append_printf(phrases, "%+d %s", (int)more, name);
    }
}

json_t *changes_describe(const VariantResult *baseline, const VariantResult *result)
{
    static const struct {
        const char *metric, *label;
        bool as_difference;
        double noise; /* a relative change that is not worth a mention */
    } counters[] = {
        { "d2h_bytes", "device to host", true, 0 },
        { "h2d_bytes", "host to device", true, 0 },
        { "d2d_bytes", "device to device", true, 0 },
        { "blocking_copies", "blocking copies", false, 0 },
        { "kernel_launches", "kernels", false, 0 },
        { "kernel_ns", "kernel time", false, 0.1 },
        { "device_allocs", "device allocations", false, 0 },
        { "device_peak_bytes", "device peak", false, 0 },
        { "pool_allocs", "pool allocations", false, 0 },
        { "pool_peak_bytes", "pool peak", false, 0 },
        { "heap_allocs", "heap allocations", false, 0.05 },
        { "heap_peak_bytes", "heap peak", false, 0.05 },
    };
    json_t *phrases = json_array();
    if (baseline->names && result->names)
        describe_calls(phrases, baseline, result);
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        const char *metric = counters[i].metric;
        double before = json_get_number(baseline->counters, metric),
               after = json_get_number(result->counters, metric);
        if (!(fabs(after - before) > counters[i].noise * before))
            continue;
        g_autofree char *first = amount(metric, counters[i].as_difference ? fabs(after - before) : before);
        g_autofree char *second = amount(metric, after);
        if (counters[i].as_difference)
            json_append_printf(phrases, "%c%s %s", after > before ? '+' : '-', first, counters[i].label);
        else
            json_append_printf(phrases, "%s %s → %s", counters[i].label, first, second);
    }
    return phrases;
}

void changes_note_device_time(const VariantResult *baseline, const VariantResult *result, json_t *notes)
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
    json_array_append_new(notes, json_string(text->str));
}

static const char *why_missing(const VariantResult *result, const char *metric)
{
    return json_get_text_or(result->counters, metric, json_get_text(result->placed->unmeasured, metric));
}

static bool trace_is_partial(const VariantResult *result, json_t *notes)
{
    const char *why = json_get_text(result->counters, trace_metric_names[0]);
    if (!why || !result->placed->variant->on_gpu || !result->placed->attempt->spec->measure.trace)
        return false;
    json_append_printf(notes, "the trace of %s is incomplete: %s", result->placed->variant->name, why);
    return true;
}

Gate changes_judge(const VariantResult *baseline, const VariantResult *result, json_t *notes)
{
    if (!result_was_timed(result) || !result_was_timed(baseline))
        return GATE_PASS;
    bool partial =
        trace_is_partial(result, notes) || (baseline != result && trace_is_partial(baseline, notes));
    Gate gate = partial ? GATE_INCOMPLETE : GATE_PASS;
    const char *metric;
    json_t *limit;
    json_object_foreach(result->placed->attempt->spec->gate.max_increase, metric, limit) {
        double increase =
            json_get_number(result->counters, metric) - json_get_number(baseline->counters, metric);
        if (isnan(increase)) {
            gate = MAX(gate, GATE_INCOMPLETE);
            if (!partial)
                json_append_printf(
                    notes, "%s is gated but was not measured: %s", metric,
                    why_missing(json_is_number(json_object_get(result->counters, metric)) ? baseline : result,
                                metric));
        } else if (increase > json_number_value(limit)) {
            gate = GATE_FAIL;
            g_autofree char *by = amount(metric, increase);
            g_autofree char *allowed = amount(metric, json_number_value(limit));
            json_append_printf(notes, "%s rose by %s a call, and gate.max_increase allows %s", metric, by,
                               allowed);
        }
    }
    return gate;
}
