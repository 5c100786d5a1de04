#include "client/render/cases.h"

#include <inttypes.h>
#include <math.h>

#include "client/lib/cli.h"
#include "client/render/values.h"
#include "schema/report.h"
#include "schema/spec/cases.h"
#include "schema/util/text.h"
#include "schema/words.h"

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

const char *cases_metric(const json_t *report)
{
    return json_get_text(json_object_get(json_object_get(report, "settings"), "measure"), "metric");
}

static int gate_of(const json_t *row)
{
    return text_index(json_get_text(row, "gate"), gate_names);
}

/* The sort is stable, so rows that tie stay in the spec's order. */
static int worst_first(const void *a, const void *b)
{
    const json_t *first = *(const json_t *const *)a, *second = *(const json_t *const *)b;
    Result result = report_result(first);
    if (gate_of(first) != gate_of(second))
        return gate_of(second) - gate_of(first);
    if (result != report_result(second))
        return (int)result - (int)report_result(second);
    double x = json_get_number(first, "ratio"), y = json_get_number(second, "ratio");
    return result == RESULT_SAME ? 0 : (x < y) - (x > y);
}

/* Which columns a report needs. */
typedef struct {
    const char *metric, *baseline, *candidate;
    size_t candidates, imported;
    bool checked; /* some case passed parity, so one that is unchecked stands out */
} Shape;

static Shape shape_of(const json_t *report)
{
    Shape shape = { .metric = cases_metric(report), .candidate = "time" };
    size_t index;
    json_t *variant;
    json_array_foreach(json_object_get(report, "variants"), index, variant) {
        if (streq(json_get_text(variant, "role"), "baseline"))
            shape.baseline = shape.baseline ? "baseline" : json_get_text(variant, "name");
        shape.imported += streq(json_get_text(variant, "role"), "imported");
        if (streq(json_get_text(variant, "role"), "candidate"))
            shape.candidate = shape.candidates++ ? "time" : json_get_text(variant, "name");
    }
    const json_t *rows = json_object_get(report, "cases");
    for (size_t i = 0; i < json_array_size(rows); i++)
        shape.checked = shape.checked || streq(json_get_text(json_array_get(rows, i), "parity"), "passed");
    return shape;
}

static Table *begin_table(const Shape *shape)
{
    Table *table = table_new();
    table_add_column(table, "case", false, true);
    if (shape->candidates + shape->imported > 1)
        table_add_column(table, "variant", false, false);
    return table;
}

static void begin_row(Table *table, const Shape *shape, const char *name, const json_t *row)
{
    table_add_cell(table, g_strdup(name), TONE_PLAIN);
    if (shape->candidates + shape->imported > 1)
        table_add_cell(table, g_strdup(json_get_text(row, "variant")), TONE_PLAIN);
}

static void add_figure_columns(Table *table, const Shape *shape, const char *prefix)
{
    const char *titles[] = { shape->baseline, shape->candidate, "ratio",
                             shape->candidates ? "verdict" : "result" };
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++) {
        g_autofree char *title = g_strconcat(prefix, titles[i], NULL);
        if (shape->candidates || i % 2)
            table_add_column(table, title, i < 2, false);
    }
}

static char *result_label(const Shape *shape, const json_t *row)
{
    Result result = report_result(row);
    bool unchecked = streq(json_get_text(row, "parity"), "unchecked");
    bool excused = result <= RESULT_ERROR && gate_of(row) != GATE_FAIL &&
                   streq(json_get_text(row, "baseline_parity"), json_get_text(row, "parity"));
    return g_strconcat(result == RESULT_UNTIMED && !unchecked ? "passed, not timed" : results[result].label,
                       gate_of(row) == GATE_FAIL && result > RESULT_ERROR ? ", past a limit" : "",
                       excused ? ", and the baseline is wrong too" : "",
                       unchecked && shape->checked ? ", unchecked" : "",
                       json_get_bool(row, "accepted") ? ", accepted" : "", NULL);
}

static Tone result_tone(const json_t *row)
{
    Tone tone = results[report_result(row)].tone;
    if (gate_of(row) == GATE_FAIL)
        return TONE_BAD;
    return gate_of(row) == GATE_INCOMPLETE || tone == TONE_BAD ? TONE_DOUBT : tone;
}

/* A NULL row gives dashes. */
static void add_figures(Table *table, const Shape *shape, const json_t *row)
{
    const json_t *figures = json_object_get(json_object_get(row, "metrics"), shape->metric);
    const char *unit = json_get_text_or(figures, "unit", metric_unit(shape->metric));
    if (shape->candidates)
        table_add_cell(table, text_quantity(json_get_number(figures, "baseline"), unit), TONE_PLAIN);
    table_add_cell(table, text_quantity(json_get_number(figures, "value"), unit), TONE_PLAIN);
    if (shape->candidates)
        table_add_cell(table, values_ratio(row), TONE_PLAIN);
    table_add_cell(table, row ? result_label(shape, row) : NULL, result_tone(row));
}

static void add_remarks(Table *table, const json_t *row, const char *prefix)
{
    g_autoptr(json_t) remarks = json_pack("[s*]", json_get_text(row, "detail"));
    const json_t *changes = json_object_get(row, "changes");
    g_autoptr(GString) why = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(changes); i++)
        g_string_append_printf(why, "%s%s", i ? ", " : "", json_text_at(changes, i));
    if (why->len)
        json_array_insert_new(remarks, 0, json_string(why->str));
    json_array_extend(remarks, json_object_get(row, "notes"));
    for (size_t i = 0; i < json_array_size(remarks); i++) {
        g_autofree char *text = g_strconcat(prefix, json_text_at(remarks, i), NULL);
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        for (char **line = lines; *line; line++)
            table_add_remark(table, *line);
    }
}

Table *cases_table(const json_t *report, size_t limit)
{
    Shape shape = shape_of(report);
    Table *table = begin_table(&shape);
    add_figure_columns(table, &shape, "");
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    size_t index;
    json_t *entry;
    json_array_foreach(json_object_get(report, "cases"), index, entry)
        g_ptr_array_add(rows, entry);
    g_ptr_array_sort(rows, worst_first);
    g_ptr_array_set_size(rows, (int)MIN(rows->len, limit));
    EACH(const json_t, row, rows) {
        begin_row(table, &shape, json_get_text(row, "case"), row);
        add_figures(table, &shape, row);
        add_remarks(table, row, "");
    }
    return table;
}

static char *name_without(const json_t *row, const char *axis)
{
    g_autoptr(Case) id = case_new(json_get_text(row, "benchmark"));
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(row, "axes"), name, value)
        if (!streq(name, axis))
            case_add_value(id, name, json_string_value(value), false);
    return g_strdup(id->name);
}

Table *cases_side_by_side(const json_t *report, const char *axis)
{
    g_autoptr(json_t) lines = json_object(); /* by name and variant: by value, the row */
    g_autoptr(json_t) prefixes = json_object();
    size_t index;
    json_t *row, *line, *prefix;
    json_array_foreach(json_object_get(report, "cases"), index, row) {
        const char *value = json_get_text(json_object_get(row, "axes"), axis);
        if (!value) {
            g_autofree const char **axes = json_keys(json_object_get(row, "axes"));
            g_autofree char *message = text_unknown("axis", axis, axes);
            cli_say("warning: no columns, because of %s: %s", json_get_text(row, "case"), message);
            return NULL;
        }
        g_autofree char *name = name_without(row, axis);
        g_autofree char *key = g_strconcat(name, "\n", json_get_text(row, "variant"), NULL);
        json_object_set(json_ensure_object(lines, key), value, row);
        json_object_set_new(prefixes, value, json_sprintf("%s: ", value));
    }
    Shape shape = shape_of(report);
    Table *table = begin_table(&shape);
    const char *key, *value;
    json_object_foreach(prefixes, value, prefix)
        add_figure_columns(table, &shape, json_string_value(prefix));
    json_object_foreach(lines, key, line) {
        row = json_object_iter_value(json_object_iter(line));
        g_autofree char *name = name_without(row, axis);
        begin_row(table, &shape, name, row);
        json_object_foreach(prefixes, value, prefix)
            add_figures(table, &shape, json_object_get(line, value));
        json_object_foreach(line, value, row)
            add_remarks(table, row, json_get_text(prefixes, value));
    }
    return table;
}

static void append_counts(GString *text, const json_t *summary, bool measured, const char *opening)
{
    for (int kind = 0; kind < RESULT_N_KINDS; kind++) {
        int64_t count = json_get_int(summary, result_names[kind]);
        if (count == 0 || results[kind].measured != measured)
            continue;
        g_string_append_printf(text, "%s%" PRId64 " %s%s", opening, count, results[kind].label,
                               kind == RESULT_ERROR ? plural(count) : "");
        opening = ", ";
    }
}

char *cases_summary(const json_t *report)
{
    const json_t *summary = json_object_get(report, "summary");
    int64_t count = json_get_int(summary, "cases"), unchecked = json_get_int(summary, "unchecked");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " case%s", count, plural(count));
    append_counts(text, summary, true, ": ");
    append_counts(text, summary, false, "; not measured: ");
    if (unchecked)
        g_string_append_printf(text, "; results unchecked in %" PRId64, unchecked);
    if (json_get_int(summary, "accepted"))
        g_string_append_printf(text, "; %" PRId64 " accepted", json_get_int(summary, "accepted"));
    return g_string_free(text, false);
}
