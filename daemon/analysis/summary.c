#include "daemon/analysis/summary.h"

#include <math.h>

#include "schema/report.h"

struct Summary {
    int64_t cases, results[RESULT_N_KINDS], unchecked, accepted;
    json_t *reasons;
    json_t *logs; /* by variant: the sum of its log ratios, and their number */
    json_t *best;
};

Summary *summary_new(void)
{
    Summary *summary = g_new(Summary, 1);
    *summary = (Summary){ .reasons = json_object(), .logs = json_object(), .best = json_array() };
    return summary;
}

void summary_free(Summary *summary)
{
    if (!summary)
        return;
    json_decref(summary->reasons);
    json_decref(summary->logs);
    json_decref(summary->best);
    g_free(summary);
}

/* Reasons read "kind of reason: particulars". */
static void count_reason(json_t *reasons, const char *detail)
{
    g_autofree char *kind = g_strndup(detail, strcspn(detail, ":"));
    json_set_int(reasons, kind, json_get_int(reasons, kind) + 1);
}

void summary_add(Summary *summary, const json_t *entry)
{
    Result result = report_result(entry);
    summary->cases++;
    summary->results[result]++;
    summary->unchecked += streq(json_get_text(entry, "parity"), "unchecked");
    summary->accepted += json_get_bool(entry, "accepted");
    if (result == RESULT_SKIPPED || result == RESULT_MISSING)
        count_reason(summary->reasons, json_get_text_or(entry, "detail", "no reason given"));
    if (!json_is_number(json_object_get(entry, "ratio")))
        return;
    json_t *total = json_ensure_object(summary->logs, json_get_text(entry, "variant"));
    double sum = json_number_value(json_object_get(total, "sum")) + log(json_get_number(entry, "ratio"));
    json_object_set_new(total, "sum", json_finite(sum));
    json_set_int(total, "cases", json_get_int(total, "cases") + 1);
}

json_t *summary_describe(const Summary *summary)
{
    json_t *counts = json_pack("{sI}", "cases", (json_int_t)summary->cases);
    for (int kind = 0; kind < RESULT_N_KINDS; kind++)
        json_set_int(counts, result_names[kind], summary->results[kind]);
    json_set_int(counts, "unchecked", summary->unchecked);
    json_set_int(counts, "accepted", summary->accepted);
    json_object_set(counts, "reasons", summary->reasons);
    json_t *means = json_ensure_object(counts, "geometric_mean"), *total;
    const char *variant;
    json_object_foreach(summary->logs, variant, total) {
        double mean = exp(json_get_number(total, "sum") / (double)json_get_int(total, "cases"));
        json_object_set_new(
            means, variant,
            json_pack("{so sO}", "ratio", json_finite(mean), "cases", json_object_get(total, "cases")));
    }
    return counts;
}

void summary_add_best(Summary *summary, const json_t *entry)
{
    const json_t *previous = json_array_get(summary->best, json_array_size(summary->best) - 1);
    const char *name = json_get_text(entry, "case");
    if (!json_object_get(entry, "best") || streq(json_get_text(previous, "case"), name))
        return;
    json_t *best = json_pack("{ss}", "case", name);
    json_object_update(best, json_object_get(entry, "best"));
    json_array_append_new(summary->best, best);
}

const json_t *summary_best(const Summary *summary)
{
    return summary->best;
}

/* Adds a variant's facts to `by_key`, with nested ones under dotted keys. */
static void collect(json_t *by_key, const char *variant, const char *prefix, json_t *facts)
{
    /* These follow from the revisions, which are meant to differ, or say nothing of the code. */
    static const char *const expected[] = { "build",    "libraries",  "library_sha256",
                                            "gpu_work", "self_check", NULL };
    const char *name;
    json_t *value;
    json_object_foreach(facts, name, value) {
        g_autofree char *key = prefix ? g_strjoin(".", prefix, name, NULL) : g_strdup(name);
        if (g_strv_contains(expected, key))
            continue;
        if (json_is_object(value))
            collect(by_key, variant, key, value);
        else
            json_object_set(json_ensure_object(by_key, key), variant, value);
    }
}

json_t *summary_differences(const json_t *variants)
{
    g_autoptr(json_t) by_key = json_object();
    json_t *differences = json_array(), *variant, *found;
    size_t index;
    json_array_foreach(variants, index, variant)
        collect(by_key, json_get_text(variant, "name"), NULL, json_object_get(variant, "environment"));
    const char *key;
    json_object_foreach(by_key, key, found) {
        g_autoptr(json_t) values = json_object();
        const json_t *first = NULL;
        bool differs = false;
        json_array_foreach(variants, index, variant) {
            json_t *value = json_object_get(found, json_get_text(variant, "name"));
            value = value ? value : json_null();
            first = first ? first : value;
            differs = differs || !json_equal(first, value);
            json_object_set(values, json_get_text(variant, "name"), value);
        }
        if (differs)
            json_array_append_new(differences, json_pack("{ss sO}", "key", key, "values", values));
    }
    return differences;
}

json_t *summary_changes(json_t *before, json_t *after)
{
    static const char passing[] =
        "^(load|load_after|seed|spec_sha256|module_sha256|foreign_processes|slurm\\.job|gpu_after\\..*|"
        "gpu\\.(sm_clock_mhz|memory_clock_mhz|temperature_c|power_w|throttled_by|index))$";
    g_autoptr(json_t) pair = json_pack("[{ss sO?} {ss sO?}]", "name", "before", "environment", before, "name",
                                       "after", "environment", after);
    g_autoptr(json_t) differences = summary_differences(pair);
    json_t *changes = json_array(), *difference;
    size_t index;
    json_array_foreach(differences, index, difference) {
        if (g_regex_match_simple(passing, json_get_text(difference, "key"), 0, 0))
            continue;
        json_t *change = json_pack("{sO}", "key", json_object_get(difference, "key"));
        json_object_update(change, json_object_get(difference, "values"));
        json_array_append_new(changes, change);
    }
    return changes;
}
