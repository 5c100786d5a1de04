#include "daemon/store/summary.h"

#include <math.h>

#include "schema/report.h"

/* Reasons read "kind of reason: particulars". */
static void count_reason(json_t *reasons, const char *detail)
{
    g_autofree char *kind = g_strndup(detail, strcspn(detail, ":"));
    json_set_int(reasons, kind, json_get_int(reasons, kind) + 1);
}

json_t *summary_count(const json_t *cases)
{
    int64_t counts[RESULT_N_KINDS] = { 0 }, unchecked = 0, accepted = 0;
    json_t *reasons = json_object(), *row;
    g_autoptr(json_t) logs = json_object(); /* by variant: the sum of its log ratios, and their number */
    size_t index;
    json_array_foreach(cases, index, row) {
        Result result = report_result(row);
        counts[result]++;
        if (json_is_number(json_object_get(row, "ratio"))) {
            json_t *total = json_ensure_object(logs, json_get_text(row, "variant"));
            double sum =
                json_number_value(json_object_get(total, "sum")) + log(json_get_number(row, "ratio"));
            json_object_set_new(total, "sum", json_finite(sum));
            json_set_int(total, "cases", json_get_int(total, "cases") + 1);
        }
        unchecked += streq(json_get_text(row, "parity"), "unchecked");
        accepted += json_get_bool(row, "accepted");
        if (result == RESULT_SKIPPED || result == RESULT_MISSING)
            count_reason(reasons, json_get_text_or(row, "detail", "no reason given"));
    }
    json_t *summary = json_pack("{sI}", "cases", (json_int_t)json_array_size(cases));
    for (int kind = 0; kind < RESULT_N_KINDS; kind++)
        json_set_int(summary, result_names[kind], counts[kind]);
    json_set_int(summary, "unchecked", unchecked);
    json_set_int(summary, "accepted", accepted);
    json_object_set_new(summary, "reasons", reasons);
    json_t *means = json_ensure_object(summary, "geometric_mean"), *total;
    const char *variant;
    json_object_foreach(logs, variant, total) {
        double mean = exp(json_get_number(total, "sum") / (double)json_get_int(total, "cases"));
        json_object_set_new(
            means, variant,
            json_pack("{so sO}", "ratio", json_finite(mean), "cases", json_object_get(total, "cases")));
    }
    return summary;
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

json_t *summary_best(const json_t *cases)
{
    json_t *all = json_array(), *row;
    size_t index;
    const char *previous = NULL;
    json_array_foreach(cases, index, row) {
        if (!json_object_get(row, "best") || streq(previous, json_get_text(row, "case")))
            continue;
        json_t *entry = json_pack("{ss}", "case", previous = json_get_text(row, "case"));
        json_object_update(entry, json_object_get(row, "best"));
        json_array_append_new(all, entry);
    }
    return all;
}
