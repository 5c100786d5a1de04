/* The page's data is the report, less what would be long and plus what C already knows how to say. The keys
 * in this file are those that differ from the report's, for the scripts in assets/report/. */
#include "client/pages/report_page.h"

#include <inttypes.h>
#include <math.h>

#include "client/pages/page.h"
#include "client/render/cases.h"
#include "client/render/causes.h"
#include "client/render/kernels.h"
#include "client/render/names.h"
#include "client/render/values.h"
#include "schema/util/robust.h"

enum { QUANTILES = 50, NAME_WIDTH = 90 };

/* Each stands for an equal share of the samples, and is taken from the middle of that share. */
static json_t *quantiles_of(const GArray *values)
{
    json_t *quantiles = json_array();
    size_t count = MIN(values->len, QUANTILES);
    g_autofree double *sorted = robust_sorted(&g_array_index(values, double, 0), values->len);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(quantiles, page_number(sorted[(2 * i + 1) * values->len / (2 * count)]));
    return quantiles;
}

/* Reduces one variant's samples to what its plots show: their quantiles, and each round's median. */
static void add_distribution(json_t *row, const char *key, const GPtrArray *rounds, const char *metric)
{
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    g_autoptr(json_t) medians = json_array();
    EACH(const SampledRound, round, rounds) {
        guint first = values->len;
        const json_t *sample;
        size_t index;
        json_array_foreach(json_object_get(round->blocks, metric), index, sample)
            if (json_is_number(sample))
                g_array_append_vals(values, &(double){ json_number_value(sample) }, 1);
        if (values->len == first)
            continue;
        double median = robust_median(&g_array_index(values, double, first), values->len - first);
        json_array_append_new(medians, json_pack("[Io]", (json_int_t)round->round, page_number(median)));
    }
    if (values->len)
        json_object_set_new(json_ensure_object(row, "distributions"), key,
                            json_pack("{sI so sO}", "count", (json_int_t)values->len, "quantiles",
                                      quantiles_of(values), "rounds", medians));
}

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

static json_t *describe_variant(ReportVariant shown)
{
    g_autoptr(json_t) flat = json_object();
    flatten(flat, NULL, shown.environment);
    shown.environment = flat;
    return report_variant_to_json(&shown);
}

/* Most cases lack the same metrics for the same reasons, so the page lists each such set of gaps once. */
typedef struct {
    json_t *list;
    GHashTable *places; /* in the list, by a set's text */
} Gaps;

static size_t place_of(Gaps *gaps, json_t *by_reason)
{
    g_autofree char *key = json_to_line(by_reason);
    if (!g_hash_table_contains(gaps->places, key)) {
        g_hash_table_insert(gaps->places, g_strdup(key), GSIZE_TO_POINTER(json_array_size(gaps->list)));
        json_array_append(gaps->list, by_reason);
    }
    return GPOINTER_TO_SIZE(g_hash_table_lookup(gaps->places, key));
}

/* Takes `label`, which stands for the record's name where there is no room for that. */
static void add_label(json_t *json, char *label)
{
    if (!streq(label, json_get_text(json, "name")))
        json_set_text(json, "label", label);
    g_free(label);
}

static void add_cause_words(json_t *json, const ReportRow *row)
{
    EACH(const Cause, cause, row->causes) {
        json_t *entry = json_array_get(json_object_get(json, "causes"), cause_index);
        g_autofree char *amount = causes_amount(cause);
        g_autoptr(GPtrArray) facts = causes_facts(cause);
        g_autofree char *text = texts_join(facts, ", ");
        json_set_text(entry, "amount", amount);
        json_set_text(entry, "facts", text);
        add_label(entry, names_shorten(cause->name, NAME_WIDTH));
    }
    if (!row->profile)
        return;
    json_t *flames = json_object_get(json_object_get(json, "profile"), "flames");
    EACH(const Flame, flame, row->profile->flames)
        add_label(json_array_get(flames, flame_index), names_outline(flame->name));
}

static json_t *describe_kernel(const KernelChange *kernel)
{
    json_t *json = kernel_change_to_json(kernel);
    g_autofree char *result = kernels_result(kernel);
    json_set_text(json, "result", result);
    add_label(json, names_shorten(kernel->name, NAME_WIDTH));
    g_autoptr(GArray) figures = kernels_figures(kernel);
    for (guint i = 0; i < figures->len; i++) {
        const KernelFigure *figure = &g_array_index(figures, KernelFigure, i);
        json_array_append_new(json_ensure_array(json, "figures"),
                              json_pack("{ss ss? sb}", "title", figure->title, "text", figure->text,
                                        "differs", figure->differs));
    }
    return json;
}

/* The kernels that differ go with their variant's device code. */
static void add_kernels(json_t *page, const Report *report)
{
    EACH(const DeviceCode, code, report->device_code) {
        json_t *entry = json_array_get(json_object_get(page, "device_code"), code_index);
        g_autofree char *summary = kernels_summary(code);
        json_set_text(entry, "summary", summary);
        json_t *list = json_ensure_array(entry, "differing");
        g_autoptr(GPtrArray) kernels = kernels_changed(report, code->variant);
        EACH(const KernelChange, kernel, kernels)
            json_array_append_new(list, describe_kernel(kernel));
    }
}

static json_t *describe_case(const ReportRow *row, const char *metric, Gaps *gaps)
{
    g_autoptr(GPtrArray) measured = g_ptr_array_new();
    g_autoptr(json_t) by_reason = json_object();
    EACH(Reading, reading, row->readings) {
        if (isnan(reading->value) && isnan(reading->baseline))
            json_array_append_new(
                json_ensure_array(by_reason, reading->why ? reading->why : "no reason given"),
                json_string(reading->name));
        else
            g_ptr_array_add(measured, reading);
    }
    ReportRow shown = *row;
    shown.readings = measured;
    shown.samples = NULL;
    json_t *json = report_row_describe(&shown);
    json_object_del(json, "benchmark");
    json_object_del(json, "axes");
    json_set_text(json, "result", result_names[report_row_result(row)]);
    json_set_int(json, "gaps", (int64_t)place_of(gaps, by_reason));
    add_cause_words(json, row);
    if (row->samples) {
        add_distribution(json, "baseline", row->samples->baseline, metric);
        add_distribution(json, "value", row->samples->value, metric);
        add_distribution(json, "reference", row->samples->reference, metric);
    }
    return json;
}

static json_t *describe_report(const Report *report)
{
    Report head = *report;
    head.cases = head.variants = head.jobs = head.kernels = NULL;
    json_t *page = report_to_json(&head), *cases = json_array(), *variants = json_array();
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Gaps gaps = { json_array(), places };
    EACH(const ReportRow, row, report->cases)
        json_array_append_new(
            cases, describe_case(row, report_row_metric(row, report->settings->measure->metric), &gaps));
    EACH(const ReportVariant, variant, report->variants)
        json_array_append_new(variants, describe_variant(*variant));
    json_object_update_new(page,
                           json_pack("{so so so}", "cases", cases, "variants", variants, "gaps", gaps.list));
    if (report->device_code)
        add_kernels(page, report);
    EACH(const Report, member, report->jobs)
        json_array_append_new(json_ensure_array(page, "jobs"), describe_report(member));

    g_autofree char *blame = values_blame(report);
    g_autofree char *counts = cases_summary(report->summary);
    g_autofree char *seed = report->seed == NO_INT ? NULL : g_strdup_printf("%" PRId64, report->seed);
    json_set_text(page, "bisect", blame);
    json_set_text(page, "counts", counts);
    json_set_text(page, "seed", seed);
    return page;
}

/* `site` is the title of the one that the page is in, or NULL. */
static char *compose(const Report *report, const char *plain, const char *site, const char *stamp)
{
    const char *outcome =
        report->gate == GATE_NONE ? job_state_names[report->state] : gate_names[report->gate];
    g_autofree char *title = g_strdup_printf("%s (job %" PRId64 "): %s", report->name, report->job,
                                             report->imported ? "imported" : outcome);
    g_autoptr(json_t) described = describe_report(report);
    if (site)
        json_set_text(described, "site", site);
    g_autofree char *data = json_to_line(described);
    return page_compose(PAGE_REPORT, title, data, plain, stamp);
}

void report_page_print(FILE *out, const Report *report, const char *plain)
{
    g_autofree char *page = compose(report, plain, NULL, NULL);
    fputs(page, out);
}

char *report_page_for_site(const Report *report, const char *title, const char *stamp)
{
    return compose(report, "This page needs JavaScript. `matrixctl report` prints the same as text.", title,
                   stamp);
}
