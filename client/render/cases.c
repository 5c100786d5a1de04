#include "client/render/cases.h"

#include <inttypes.h>
#include <math.h>

#include "client/lib/cli.h"
#include "client/lib/groups.h"
#include "client/render/causes.h"
#include "client/render/values.h"
#include "schema/spec/cases.h"
#include "schema/util/text.h"

static const struct {
    const char *label;
    Tone tone;
    bool measured;
} results[RESULT_N_KINDS] = {
    [RESULT_FAILED] = { "failed parity", TONE_BAD, false },
    [RESULT_ERROR] = { "error", TONE_BAD, false },
    [RESULT_SLOWER] = { "slower", TONE_DOUBT, true },
    [RESULT_UNSURE] = { "unsure", TONE_DOUBT, true },
    [RESULT_FASTER] = { "faster", TONE_GOOD, true },
    [RESULT_SAME] = { "same", TONE_PLAIN, true },
    [RESULT_TIMED] = { "timed", TONE_PLAIN, true },
    [RESULT_UNTIMED] = { "not timed", TONE_PLAIN, false },
    [RESULT_MISSING] = { "missing", TONE_FAINT, false },
    [RESULT_SKIPPED] = { "skipped", TONE_FAINT, false },
};

static int severity(const ReportRow *row)
{
    return row->gate == GATE_NONE ? -1 : (int)row->gate;
}

/* The sort is stable, so rows that tie stay in the spec's order. */
static int worst_first(const void *a, const void *b)
{
    const ReportRow *first = *(const ReportRow *const *)a, *second = *(const ReportRow *const *)b;
    Result result = report_row_result(first);
    if (first->gate != second->gate)
        return severity(second) - severity(first);
    if (result != report_row_result(second))
        return (int)result - (int)report_row_result(second);
    if (result == RESULT_SAME)
        return (second->changes->len > 0) - (first->changes->len > 0);
    return (first->ratio < second->ratio) - (first->ratio > second->ratio);
}

/* Which columns a report needs. */
typedef struct {
    const char *metric;
    const char *baseline, *candidate; /* the titles of their figures */
    bool compares, names_variants;
    bool checked; /* some case passed parity, so one that is unchecked stands out */
} Shape;

static Shape shape_of(const Report *report)
{
    Shape shape = { .metric = report->settings->measure->metric, .candidate = "time" };
    size_t judged = 0;
    EACH(const ReportVariant, variant, report->variants) {
        if (variant->role == ROLE_BASELINE)
            shape.baseline = shape.baseline ? "baseline" : variant->name;
        if (variant->role == ROLE_CANDIDATE) {
            shape.candidate = shape.compares ? "time" : variant->name;
            shape.compares = true;
        }
        judged += variant->role == ROLE_CANDIDATE || variant->role == ROLE_IMPORTED;
    }
    shape.names_variants = judged > 1;
    EACH(const ReportRow, row, report->cases) {
        shape.checked = shape.checked || row->parity == PARITY_PASSED;
        if (row->metric && !metric_is_main_time(row->metric) && streq(shape.candidate, "time"))
            shape.candidate = "value";
    }
    return shape;
}

static Table *begin_table(const Shape *shape)
{
    Table *table = table_new();
    table_add_column(table, "case", false, true);
    if (shape->names_variants)
        table_add_column(table, "variant", false, false);
    return table;
}

static void begin_row(Table *table, const Shape *shape, const char *name, const ReportRow *row)
{
    table_add_cell(table, g_strdup(name), TONE_PLAIN);
    if (shape->names_variants)
        table_add_cell(table, g_strdup(row->variant), TONE_PLAIN);
}

/* In side-by-side columns, a title or a remark starts with the axis's value. Otherwise that is NULL. */
static char *qualify(const char *value, const char *text)
{
    return value ? g_strconcat(value, ": ", text, NULL) : g_strdup(text);
}

static void add_column(Table *table, const char *value, const char *title, bool right)
{
    g_autofree char *qualified = qualify(value, title ? title : "");
    table_add_column(table, qualified, right, false);
}

static void add_figure_columns(Table *table, const Shape *shape, const char *value)
{
    if (shape->compares)
        add_column(table, value, shape->baseline, true);
    add_column(table, value, shape->candidate, true);
    if (shape->compares)
        add_column(table, value, "ratio", false);
    add_column(table, value, shape->compares ? "verdict" : "result", false);
}

static char *result_label(const Shape *shape, const ReportRow *row)
{
    Result result = report_row_result(row);
    bool unchecked = row->parity == PARITY_UNCHECKED;
    bool excused = result <= RESULT_ERROR && row->gate != GATE_FAIL && row->baseline_parity == row->parity;
    return g_strconcat(result == RESULT_UNTIMED && !unchecked ? "passed, not timed" : results[result].label,
                       row->gate == GATE_FAIL && result > RESULT_ERROR ? ", past a limit" : "",
                       excused ? ", and the baseline is wrong too" : "",
                       unchecked && shape->checked ? ", unchecked" : "", row->accepted ? ", accepted" : "",
                       NULL);
}

static Tone result_tone(const ReportRow *row)
{
    Tone tone = results[report_row_result(row)].tone;
    if (row->gate == GATE_FAIL)
        return TONE_BAD;
    return row->gate == GATE_INCOMPLETE || tone == TONE_BAD ? TONE_DOUBT : tone;
}

/* A NULL row gives dashes. */
static void add_figures(Table *table, const Shape *shape, const ReportRow *row)
{
    const Reading *reading = report_row_reading(row, report_row_metric(row, shape->metric));
    if (shape->compares)
        table_add_cell(table, reading ? text_quantity(reading->baseline, reading_unit(reading)) : NULL,
                       TONE_PLAIN);
    table_add_cell(table, reading ? text_quantity(reading->value, reading_unit(reading)) : NULL, TONE_PLAIN);
    if (shape->compares)
        table_add_cell(table, row ? values_ratio(row->ratio, row->low, row->high) : NULL, TONE_PLAIN);
    table_add_cell(table, row ? result_label(shape, row) : NULL, row ? result_tone(row) : TONE_PLAIN);
}

static void add_remark(Table *table, const char *value, const char *remark)
{
    g_autofree char *text = qualify(value, remark);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        table_add_remark(table, *line);
}

/* A reason that several rows have for naming no cause is left for the report to give once. */
static void add_causes(Table *table, const ReportRow *row, const char *value, const Groups *unexplained,
                       bool all)
{
    g_autofree char *label = qualify(value, "");
    causes_add_to_table(table, row, label, all);
    const char *why = causes_why_none(row);
    const Group *alike = why ? g_hash_table_lookup(unexplained->by_key, why) : NULL;
    if (!alike || alike->items->len > 1)
        return;
    g_autofree char *remark = g_strconcat("no cause is named: ", why, NULL);
    add_remark(table, value, remark);
}

static bool says_why_unchecked(const ReportRow *row)
{
    return row->parity == PARITY_UNCHECKED && row->rounds && row->detail;
}

/* By reason, the measured rows whose results were not compared. In a suite, that may be all of them. */
static Groups *group_unchecked(const GPtrArray *rows)
{
    Groups *groups = groups_new();
    EACH(const ReportRow, row, rows)
        if (says_why_unchecked(row))
            groups_add(groups, row->detail, row);
    return groups;
}

/* A reason that many of those have is given under the first. */
static void add_detail(Table *table, const ReportRow *row, const char *value, const Groups *unchecked)
{
    enum { MANY = 5 };
    const Group *alike = g_hash_table_lookup(unchecked->by_key, row->detail);
    if (!says_why_unchecked(row) || alike->items->len < MANY) {
        add_remark(table, value, row->detail);
    } else if (row == alike->items->pdata[0]) {
        g_autofree char *remark =
            g_strdup_printf("here and in %u more: %s", alike->items->len - 1, row->detail);
        add_remark(table, value, remark);
    }
}

/* `shared` are notes that are given elsewhere, or NULL. */
static void add_remarks(Table *table, const ReportRow *row, const char *value, const Groups *unchecked,
                        const GPtrArray *shared)
{
    g_autofree char *changes = values_phrases(row->changes);
    if (*changes)
        add_remark(table, value, changes);
    if (row->detail)
        add_detail(table, row, value, unchecked);
    EACH(const char, note, row->notes)
        if (!shared || !texts_have(shared, note))
            add_remark(table, value, note);
    double limit = limits_regression(row->limits, NAN);
    if (!isnan(limit) && (row->verdict == VERDICT_SLOWER || row->verdict == VERDICT_UNSURE)) {
        g_autofree char *remark = g_strdup_printf("gate.cases allows %.4g×", limit);
        add_remark(table, value, remark);
    }
}

/* Whether the summary's counts say all that there is to say of it. */
static bool is_quiet(const ReportRow *row)
{
    if (row->gate == GATE_FAIL || row->gate == GATE_INCOMPLETE || row->accepted || row->changes->len)
        return false;
    if (row->parity == PARITY_SKIPPED)
        return true;
    return row->parity == PARITY_PASSED && report_row_result(row) == RESULT_UNTIMED && !row->detail &&
           row->notes->len == 0;
}

guint cases_count_folded(const Report *report)
{
    enum { MOST_QUIET = 20 };
    guint quiet = 0;
    EACH(const ReportRow, row, report->cases)
        quiet += is_quiet(row);
    return quiet > MOST_QUIET ? quiet : 0;
}

Table *cases_table(const Report *report, size_t limit, bool all)
{
    g_autoptr(Groups) unexplained = causes_group_unexplained(report->cases);
    Shape shape = shape_of(report);
    Table *table = begin_table(&shape);
    add_figure_columns(table, &shape, NULL);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    bool folds = !all && cases_count_folded(report);
    EACH(ReportRow, row, report->cases)
        if (!folds || !is_quiet(row))
            g_ptr_array_add(rows, row);
    g_ptr_array_sort(rows, worst_first);
    g_ptr_array_set_size(rows, (int)MIN(rows->len, limit));
    g_autoptr(Groups) unchecked = group_unchecked(rows);
    EACH(const ReportRow, row, rows) {
        begin_row(table, &shape, row->name, row);
        add_figures(table, &shape, row);
        add_causes(table, row, NULL, unexplained, all);
        add_remarks(table, row, NULL, unchecked, NULL);
    }
    return table;
}

static char *name_without(const ReportRow *row, const char *axis)
{
    g_autoptr(Case) id = case_new(row->benchmark);
    EACH(const Pair, pair, row->axes)
        if (!streq(pair->name, axis))
            case_add_value(id, pair->name, pair->text, false);
    return g_strdup(id->name);
}

static Groups *group_by_axis(const GPtrArray *rows, const char *axis)
{
    Groups *groups = groups_new();
    EACH(const ReportRow, row, rows)
        groups_add(groups, pairs_get(row->axes, axis), row);
    return groups;
}

Table *cases_side_by_side(const Report *report, const char *axis, bool all_causes)
{
    g_autoptr(Groups) unexplained = causes_group_unexplained(report->cases);
    g_autoptr(Groups) unchecked = group_unchecked(report->cases);
    g_autoptr(Groups) lines = groups_new();
    EACH(const ReportRow, row, report->cases) {
        if (!pairs_get(row->axes, axis)) {
            g_autofree const char **axes = list_names(row->axes);
            g_autofree char *message = text_unknown("axis", axis, axes);
            cli_say("warning: no columns, because of %s: %s", row->name, message);
            return NULL;
        }
        g_autofree char *name = name_without(row, axis);
        g_autofree char *key = g_strconcat(name, "\n", row->variant, NULL);
        groups_add(lines, key, row);
    }
    Shape shape = shape_of(report);
    Table *table = begin_table(&shape);
    g_autoptr(Groups) columns = group_by_axis(report->cases, axis);
    EACH(const Group, column, columns->list)
        add_figure_columns(table, &shape, column->key);
    EACH(const Group, line, lines->list) {
        g_autoptr(Groups) cells = group_by_axis(line->items, axis);
        g_autofree char *name = name_without(line->items->pdata[0], axis);
        begin_row(table, &shape, name, line->items->pdata[0]);
        EACH(const Group, column, columns->list)
            add_figures(table, &shape, groups_first(cells, column->key));
        EACH(const Group, cell, cells->list) {
            add_causes(table, cell->items->pdata[0], cell->key, unexplained, all_causes);
            add_remarks(table, cell->items->pdata[0], cell->key, unchecked, NULL);
        }
    }
    return table;
}

static char *quantity_of(const Reading *reading, double value)
{
    return isnan(value) ? NULL : text_quantity(value, reading_unit(reading));
}

/* The rows of one case share the baseline, but one whose candidate did not run may lack its figure. */
static char *baseline_quantity(const Groups *rows, const char *metric)
{
    EACH(const Group, variant, rows->list) {
        const Reading *reading = report_row_reading(variant->items->pdata[0], metric);
        if (reading && !isnan(reading->baseline))
            return quantity_of(reading, reading->baseline);
    }
    return NULL;
}

/* The interval of `same` says no more than the word does. */
static char *describe_change(const char *label, Verdict verdict, double ratio, double low, double high)
{
    g_autofree char *amount = verdict == VERDICT_SAME ? NULL : values_ratio(ratio, low, high);
    return amount ? g_strconcat(amount, " ", label, NULL) : g_strdup(label);
}

static void add_main_change(Table *table, const Shape *shape, const ReportRow *row)
{
    g_autofree char *label = result_label(shape, row);
    table_add_cell(table, describe_change(label, row->verdict, row->ratio, row->low, row->high),
                   result_tone(row));
}

/* A count has no verdict. */
static void add_other_change(Table *table, const Reading *reading)
{
    if (!reading || reading->verdict == VERDICT_NONE) {
        table_add_cell(table, g_strdup(""), TONE_PLAIN);
        return;
    }
    Verdict verdict = reading->verdict;
    const char *label = verdict_names[verdict];
    Tone tone = verdict == VERDICT_SAME ? TONE_PLAIN : verdict == VERDICT_FASTER ? TONE_GOOD : TONE_DOUBT;
    if (!streq(reading_unit(reading), "ns") && (verdict == VERDICT_SLOWER || verdict == VERDICT_FASTER))
        label = verdict == VERDICT_SLOWER ? "more" : "less";
    table_add_cell(table, describe_change(label, verdict, reading->ratio, reading->low, reading->high), tone);
}

/* `rows` are one case's, by variant. Without `other`, the line is for the metric that its verdicts are about.
 */
static void add_metric_line(Table *table, const Shape *shape, const Groups *variants, const Groups *rows,
                            const char *other)
{
    const ReportRow *first = ((const Group *)rows->list->pdata[0])->items->pdata[0];
    const char *metric = other ? other : report_row_metric(first, shape->metric);
    const Metric *known = metric_find(metric);
    const char *label = known && known->label ? known->label : metric;
    table_add_cell(table, g_strdup(other ? "" : first->name), TONE_PLAIN);
    table_add_cell(table, g_strdup(!other && metric_is_main_time(metric) ? "time" : label), TONE_PLAIN);
    if (shape->compares)
        table_add_cell(table, baseline_quantity(rows, metric), TONE_PLAIN);
    EACH(const Group, variant, variants->list) {
        const ReportRow *row = groups_first(rows, variant->key);
        const Reading *reading = report_row_reading(row, metric);
        table_add_cell(table, reading ? quantity_of(reading, reading->value) : NULL, TONE_PLAIN);
        if (row && !other)
            add_main_change(table, shape, row);
        else
            add_other_change(table, reading);
    }
}

static Groups *group_by_variant(const GPtrArray *rows)
{
    Groups *groups = groups_new();
    EACH(const ReportRow, row, rows)
        groups_add(groups, row->variant, row);
    return groups;
}

/* Those that every row has, as one on the baseline or on the whole case is. */
static GPtrArray *notes_of_all(const GPtrArray *rows)
{
    GPtrArray *shared = texts_new();
    const ReportRow *first = rows->pdata[0];
    EACH(const char, note, first->notes) {
        guint count = 0;
        EACH(const ReportRow, row, rows)
            count += texts_have(row->notes, note);
        if (count == rows->len)
            texts_add(shared, note);
    }
    return shared;
}

Table *cases_by_variant(const Report *report, const GPtrArray *metrics, bool all_causes)
{
    g_autoptr(Groups) unexplained = causes_group_unexplained(report->cases);
    g_autoptr(Groups) unchecked = group_unchecked(report->cases);
    g_autoptr(Groups) variants = group_by_variant(report->cases);
    g_autoptr(Groups) cases = groups_new();
    EACH(const ReportRow, row, report->cases)
        groups_add(cases, row->name, row);
    Shape shape = shape_of(report);
    Table *table = table_new();
    table_add_column(table, "case", false, true);
    table_add_column(table, "metric", false, false);
    if (shape.compares)
        add_column(table, NULL, shape.baseline, true);
    EACH(const Group, variant, variants->list) {
        add_column(table, NULL, variant->key, true);
        add_column(table, NULL, shape.compares ? "verdict" : "result", false);
    }
    EACH(const Group, each, cases->list) {
        g_autoptr(Groups) rows = group_by_variant(each->items);
        add_metric_line(table, &shape, variants, rows, NULL);
        for (guint i = 0; metrics && i < metrics->len; i++)
            add_metric_line(table, &shape, variants, rows, metrics->pdata[i]);
        g_autoptr(GPtrArray) shared = notes_of_all(each->items);
        EACH(const ReportRow, row, each->items) {
            const char *name = shape.names_variants ? row->variant : NULL;
            add_causes(table, row, name, unexplained, all_causes);
            add_remarks(table, row, name, unchecked, shared);
        }
        EACH(const char, note, shared)
            add_remark(table, NULL, note);
    }
    return table;
}

static void append_counts(GString *text, const ReportSummary *summary, bool measured, const char *opening)
{
    for (Result kind = 0; kind < RESULT_N_KINDS; kind++) {
        int64_t count = report_summary_count(summary, kind);
        if (count == 0 || results[kind].measured != measured)
            continue;
        g_string_append_printf(text, "%s%" PRId64 " %s%s", opening, count, results[kind].label,
                               kind == RESULT_ERROR ? plural(count) : "");
        opening = ", ";
    }
}

char *cases_summary(const ReportSummary *summary)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " case%s", summary->cases, plural(summary->cases));
    append_counts(text, summary, true, ": ");
    append_counts(text, summary, false, "; not measured: ");
    if (summary->unchecked)
        g_string_append_printf(text, "; results unchecked in %" PRId64, summary->unchecked);
    if (summary->accepted)
        g_string_append_printf(text, "; %" PRId64 " accepted", summary->accepted);
    return g_string_free(text, false);
}
