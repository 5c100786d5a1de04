/* The page's data is the report, less what would be long and plus what C already knows how to say. */
#include "client/pages/report_page.h"

#include <inttypes.h>

#include "client/pages/distribution.h"
#include "client/pages/page.h"
#include "client/render/cases.h"
#include "client/render/values.h"
#include "schema/report.h"

/* Nested facts go under dotted keys. All become text, since JavaScript would round a long seed. */
static void flatten(json_t *flat, const char *prefix, json_t *facts)
{
    const char *name;
    json_t *value;
    json_object_foreach(facts, name, value) {
        g_autofree char *key = prefix ? g_strjoin(".", prefix, name, NULL) : g_strdup(name);
        g_autofree char *text = json_is_object(value) ? NULL : values_plain(value);
        if (text)
            json_set_text(flat, key, text);
        else
            flatten(flat, key, value);
    }
}

static json_t *describe_variant(json_t *variant)
{
    json_t *copy = json_copy(variant), *flat = json_object();
    flatten(flat, NULL, json_object_get(variant, "environment"));
    json_object_set_new(copy, "environment", flat);
    return copy;
}

/* Most cases lack the same metrics for the same reasons, so `gaps` numbers each such list, and a case has
 * only the number. */
static void split_metrics(json_t *row, json_t *gaps)
{
    g_autoptr(json_t) by_reason = json_object();
    json_t *measured = json_object(), *figure;
    const char *name;
    json_object_foreach(json_object_get(row, "metrics"), name, figure) {
        if (json_is_number(json_object_get(figure, "value")) ||
            json_is_number(json_object_get(figure, "baseline")))
            json_object_set(measured, name, figure);
        else
            json_array_append_new(
                json_ensure_array(by_reason, json_get_text_or(figure, "why", "no reason given")),
                json_string(name));
    }
    g_autofree char *key = page_json(by_reason);
    if (!json_object_get(gaps, key))
        json_set_int(gaps, key, (int64_t)json_object_size(gaps));
    json_object_set(row, "gaps", json_object_get(gaps, key));
    json_object_set_new(row, "metrics", measured);
}

static json_t *describe_case(json_t *entry, const char *metric, json_t *gaps)
{
    static const char *const unused[] = { "samples", "benchmark", "axes" };
    json_t *row = json_copy(entry), *rounds;
    const char *side;
    for (size_t i = 0; i < G_N_ELEMENTS(unused); i++)
        json_object_del(row, unused[i]);
    json_set_text(row, "result", result_names[report_result(entry)]);
    split_metrics(row, gaps);
    json_object_foreach(json_object_get(entry, "samples"), side, rounds) {
        json_t *distribution = distribution_new(rounds, metric);
        if (distribution)
            json_object_set_new(json_ensure_object(row, "distributions"), side, distribution);
    }
    return row;
}

static json_t *describe_report(const json_t *report)
{
    json_t *page = json_copy((json_t *)report), *cases = json_array(), *variants = json_array(), *entry;
    g_autoptr(json_t) gaps = json_object();
    const char *key;
    size_t index;
    json_array_foreach(json_object_get(report, "cases"), index, entry)
        json_array_append_new(cases, describe_case(entry, cases_metric(report), gaps));
    json_array_foreach(json_object_get(report, "variants"), index, entry)
        json_array_append_new(variants, describe_variant(entry));
    json_object_update_new(page, json_pack("{so so s[]}", "cases", cases, "variants", variants, "gaps"));
    json_object_foreach(gaps, key, entry)
        json_array_append_new(json_object_get(page, "gaps"), json_loads(key, 0, NULL));

    json_object_del(page, "jobs");
    json_array_foreach(json_object_get(report, "jobs"), index, entry)
        json_array_append_new(json_ensure_array(page, "jobs"), describe_report(entry));

    const json_t *bisect = json_object_get(report, "bisect");
    g_autofree char *blame = bisect ? values_bisection(bisect) : NULL;
    g_autofree char *counts = cases_summary(report);
    g_autofree char *seed = values_plain(json_object_get(report, "seed"));
    json_set_text(page, "bisect", blame);
    json_set_text(page, "counts", counts);
    json_set_text(page, "seed", seed);
    return page;
}

void report_page_print(FILE *out, const json_t *report, const char *plain)
{
    const char *outcome = json_object_get(report, "imported")
                              ? "imported"
                              : json_get_text_or(report, "gate", json_get_text(report, "state"));
    g_autofree char *title = g_strdup_printf("%s (job %" PRId64 "): %s", json_get_text(report, "name"),
                                             json_get_int(report, "job"), outcome);
    g_autoptr(json_t) described = describe_report(report);
    g_autofree char *data = page_json(described);
    g_autofree char *page = page_compose(PAGE_REPORT, title, data, plain);
    fputs(page, out);
}
