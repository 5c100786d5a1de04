#include "client/render/report.h"

#include <inttypes.h>

#include "client/pages/report_page.h"
#include "client/render/cases.h"
#include "client/render/rows.h"
#include "client/render/values.h"

enum { SHOWN_CASES = 200, SHOWN_ITEMS = 12 };

/* The table and Markdown say the same things in the same order; only the mark-up differs. */
typedef struct {
    FILE *out;
    bool markdown;
} Page;

typedef enum { LINE_TITLE, LINE_PARAGRAPH, LINE_ITEM } LineKind;

G_GNUC_PRINTF(4, 5) static void line(const Page *page, LineKind kind, Tone tone, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    if (page->markdown) {
        const char *emphasis = kind == LINE_PARAGRAPH && tone != TONE_PLAIN ? "**" : "";
        fprintf(page->out, "%s%s", kind == LINE_TITLE ? "### " : kind == LINE_ITEM ? "- " : "\n", emphasis);
        print_markdown(page->out, text);
        fputs(emphasis, page->out);
    } else {
        fputs(kind == LINE_ITEM ? "  " : "", page->out);
        print_toned(page->out, text, tone);
    }
    fputc('\n', page->out);
}

static void print_heading(const Page *page, const json_t *report)
{
    const json_t *variants = json_object_get(report, "variants"), *variant;
    const char *device = NULL;
    size_t index;
    json_array_foreach(variants, index, variant)
        if (!device || streq(json_get_text(variant, "role"), "candidate"))
            device = json_get_text(variant, "device");
    line(page, LINE_TITLE, TONE_STRONG, "%s (job %" PRId64 ")%s%s", json_get_text(report, "name"),
         json_get_int(report, "job"), device ? " on " : "", device ? device : "");
    json_array_foreach(variants, index, variant) {
        g_autofree char *revision = values_revision(variant);
        const char *ref = json_get_text(variant, "ref");
        if (json_get_bool(variant, "dirty"))
            ref = "with uncommitted changes";
        bool named = ref && !g_str_has_prefix(json_get_text_or(variant, "revision", ""), ref);
        if (revision)
            line(page, LINE_ITEM, TONE_PLAIN, "%s: %s%s%s%s", json_get_text(variant, "name"), revision,
                 named ? " (" : "", named ? ref : "", named ? ")" : "");
    }
}

static void print_differences(const Page *page, const json_t *report, bool all)
{
    const json_t *differences = json_object_get(report, "differences");
    size_t count = json_array_size(differences), shown = all ? count : MIN(count, SHOWN_ITEMS);
    if (count)
        line(page, LINE_PARAGRAPH, TONE_PLAIN, "The environments differ:");
    for (size_t i = 0; i < shown; i++) {
        const json_t *difference = json_array_get(differences, i);
        json_t *values = json_object_get(difference, "values"), *value;
        g_autoptr(GString) text = g_string_new(NULL);
        const char *variant;
        json_object_foreach(values, variant, value) {
            g_autofree char *plain = values_plain(value);
            if (json_object_size(values) > 2)
                g_string_append_printf(text, "%s%s ", text->len ? ", " : "", variant);
            else if (text->len)
                g_string_append(text, " → ");
            g_string_append_printf(text, "%.80s", !plain ? "(none)" : *plain ? plain : "(empty)");
        }
        line(page, LINE_ITEM, TONE_PLAIN, "%s: %s", json_get_text(difference, "key"), text->str);
    }
    if (shown < count)
        line(page, LINE_ITEM, TONE_PLAIN, "and %zu more: --all shows them", count - shown);
}

static void print_checks(const Page *page, const json_t *report)
{
    const json_t *variant;
    size_t index;
    json_array_foreach(json_object_get(report, "variants"), index, variant) {
        const json_t *check = json_object_get(variant, "check");
        if (!json_is_object(check))
            continue;
        bool passed = streq(json_get_text(check, "status"), "passed");
        line(page, LINE_PARAGRAPH, passed ? TONE_PLAIN : TONE_BAD, "%s: %s", json_get_text(variant, "name"),
             json_get_text_or(check, "detail", "the check passed"));
        print_block(page->out, json_get_text_or(check, "log", ""), page->markdown);
    }
}

static void print_conclusion(const Page *page, const json_t *report)
{
    const char *state = json_get_text(report, "state"), *gate = json_get_text(report, "gate");
    const json_t *failure = json_object_get(report, "error"), *reasons = json_object_get(report, "reasons");
    if (json_is_object(failure)) {
        line(page, LINE_PARAGRAPH, TONE_BAD, "The job failed: %s", json_get_text(failure, "message"));
        print_block(page->out, json_get_text_or(failure, "log", ""), page->markdown);
        line(page, LINE_PARAGRAPH, TONE_PLAIN, "For the whole log: %smatrixctl logs %" PRId64,
             g_getenv("MATRIX_EMBEDDED") ? "matrixd -- " : "", json_get_int(report, "job"));
    } else if (json_object_get(report, "imported")) {
        line(page, LINE_PARAGRAPH, TONE_PLAIN,
             "Imported from %s results, so there is no gate: see `matrixctl compare`.",
             json_get_text(report, "imported"));
    } else if (!streq(state, "done")) {
        line(page, LINE_PARAGRAPH, TONE_DOUBT, "The job is %s, so it has no gate%s.", state,
             streq(state, "cancelled") ? "" : " yet");
    } else {
        g_autoptr(GString) text = g_string_new(NULL);
        for (size_t i = 0; i < json_array_size(reasons); i++)
            g_string_append_printf(text, "%s%s", i ? "; " : " (", json_text_at(reasons, i));
        line(page, LINE_PARAGRAPH,
             streq(gate, "pass")   ? TONE_GOOD
             : streq(gate, "fail") ? TONE_BAD
                                   : TONE_DOUBT,
             "Gate: %s%s%s", gate, text->str, text->len ? ")" : "");
    }
}

static void print_coverage(const Page *page, const json_t *report, bool all)
{
    const json_t *coverage = json_object_get(report, "coverage"), *entry;
    size_t index;
    if (json_array_size(coverage))
        line(page, LINE_PARAGRAPH, TONE_PLAIN, "Coverage:");
    json_array_foreach(coverage, index, entry) {
        const json_t *gaps = json_object_get(entry, "gaps");
        size_t count = json_array_size(gaps), shown = all ? count : MIN(count, SHOWN_ITEMS);
        g_autoptr(GString) names = g_string_new(NULL);
        for (size_t i = 0; i < shown; i++)
            g_string_append_printf(names, "%s%s", i ? ", " : "; not ", json_text_at(gaps, i));
        if (shown < count)
            g_string_append_printf(names, " and %zu more (--all)", count - shown);
        int64_t total = json_get_int(entry, "total");
        line(page, LINE_ITEM, TONE_PLAIN, "%s, %s: %" PRId64 " of %" PRId64 "%s",
             json_get_text(entry, "variant"), json_get_text(entry, "group"), total - (int64_t)count, total,
             names->str);
    }
}

static void print_targets(const Page *page, const json_t *report, bool all)
{
    const json_t *targets = json_object_get(report, "targets"), *target;
    g_autoptr(GString) names = g_string_new(NULL);
    size_t index, count = 0;
    json_array_foreach(targets, index, target) {
        const char *name = json_get_text(target, "name"), *variant;
        if (streq(json_get_text(target, "status"), "filtered") && (count++ < SHOWN_ITEMS || all))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
        json_t *failure;
        json_object_foreach(json_object_get(target, "errors"), variant, failure) {
            line(page, LINE_PARAGRAPH, TONE_BAD, "%s of %s: %s", name, variant,
                 json_get_text(failure, "message"));
            print_block(page->out, json_get_text_or(failure, "log", ""), page->markdown);
        }
    }
    if (count > SHOWN_ITEMS && !all)
        g_string_append_printf(names, " and %zu more (--all)", count - SHOWN_ITEMS);
    if (count)
        line(page, LINE_PARAGRAPH, TONE_PLAIN, "Targets that were not asked for: %s", names->str);
}

static void print_best(const Page *page, const json_t *report, bool all)
{
    const json_t *best = json_object_get(report, "best");
    size_t count = json_array_size(best), shown = all ? count : MIN(count, SHOWN_CASES);
    if (count)
        line(page, LINE_PARAGRAPH, TONE_PLAIN,
             "The best %s:", json_get_text(json_object_get(report, "settings"), "compare"));
    for (size_t i = 0; i < shown; i++) {
        const json_t *entry = json_array_get(best, i), *ties = json_object_get(entry, "ties");
        g_autoptr(GString) text = g_string_new(json_get_text(entry, "variant"));
        for (size_t at = 0; at < json_array_size(ties); at++)
            g_string_append_printf(text, "%s%s", at ? ", " : ", tied with ", json_text_at(ties, at));
        line(page, LINE_ITEM, TONE_PLAIN, "%s: %s", json_get_text(entry, "case"), text->str);
    }
}

static void print_sequel(const Page *page, const json_t *report)
{
    const json_t *changes = json_object_get(report, "changed_since"),
                 *bisect = json_object_get(report, "bisect");
    if (changes)
        line(page, LINE_PARAGRAPH, TONE_PLAIN,
             "Since job %" PRId64 ", which this repeats, the environment has %s",
             json_get_int(report, "rerun_of"), json_array_size(changes) ? "changed:" : "not changed.");
    for (size_t i = 0; i < json_array_size(changes); i++) {
        g_autofree char *change = values_change(json_array_get(changes, i));
        line(page, LINE_ITEM, TONE_PLAIN, "%s", change);
    }
    g_autofree char *blame = bisect ? values_bisection(bisect) : NULL;
    if (blame)
        line(page, LINE_PARAGRAPH, TONE_STRONG, "%s", blame);
}

static void print_summary(const Page *page, const json_t *report, bool all)
{
    g_autofree char *summary = cases_summary(report);
    line(page, LINE_PARAGRAPH, TONE_PLAIN, "%s", summary);
    const char *reason, *variant;
    json_t *count, *mean;
    json_object_foreach(json_object_get(json_object_get(report, "summary"), "geometric_mean"), variant,
                        mean) {
        g_autofree char *ratio = values_ratio(mean);
        if (ratio && json_get_int(mean, "cases") > 1)
            line(page, LINE_ITEM, TONE_PLAIN,
                 "%s: %s as a geometric mean of the %" PRId64 " cases timed on both sides", variant, ratio,
                 json_get_int(mean, "cases"));
    }
    size_t shown = 0;
    json_object_foreach(json_object_get(json_object_get(report, "summary"), "reasons"), reason, count)
        if (json_integer_value(count) > 1 && (all || shown++ < SHOWN_ITEMS))
            line(page, LINE_ITEM, TONE_PLAIN, "%lld: %s", json_integer_value(count), reason);
}

static void print_cases(const Page *page, const json_t *report, const ReportStyle *style)
{
    size_t count = json_array_size(json_object_get(report, "cases"));
    const char *axis =
        style->columns
            ? style->columns
            : json_get_text(json_object_get(json_object_get(report, "settings"), "report"), "columns");
    g_autoptr(Table) table = axis && (style->all || style->columns || count <= SHOWN_CASES)
                                 ? cases_side_by_side(report, axis)
                                 : NULL;
    size_t shown = style->all || table ? count : MIN(count, SHOWN_CASES);
    if (!table)
        table = cases_table(report, shown);
    fputc('\n', page->out);
    (page->markdown ? table_print_markdown : table_print)(table, page->out);
    if (shown < count)
        line(page, LINE_PARAGRAPH, TONE_PLAIN, "These are the worst %zu cases: --all shows the other %zu.",
             shown, count - shown);
}

static void print_notes(const Page *page, const json_t *report)
{
    const json_t *notes = json_object_get(report, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        line(page, LINE_PARAGRAPH, TONE_DOUBT, "%s", json_text_at(notes, i));
}

static void print_page(const Page *page, const json_t *report, const ReportStyle *style)
{
    bool has_cases = json_array_size(json_object_get(report, "cases")) > 0, all = style->all;
    print_heading(page, report);
    if (has_cases)
        print_cases(page, report, style);
    fputs(page->markdown ? "" : "\n", page->out);
    /* A job that stopped early has learnt more about one side than another. */
    if (streq(json_get_text(report, "state"), "done"))
        print_differences(page, report, all);
    print_coverage(page, report, all);
    print_targets(page, report, all);
    print_checks(page, report);
    print_notes(page, report);
    if (has_cases)
        print_summary(page, report, all);
    print_best(page, report, all);
    print_sequel(page, report);
    print_conclusion(page, report);
}

static bool is_uneventful(const json_t *report)
{
    const json_t *summary = json_object_get(report, "summary");
    return streq(json_get_text(report, "gate"), "pass") && !json_get_int(summary, "slower") &&
           !json_get_int(summary, "faster") && !json_get_int(summary, "timed") &&
           !json_object_get(report, "best") && !json_array_size(json_object_get(report, "changed_since"));
}

/* A line for each member, then the reports of those in which something happened. */
static void print_sweep(const Page *page, const json_t *report, const ReportStyle *style)
{
    static const char *const titles[] = { "job", "name", "result", "cases" };
    const json_t *members = json_object_get(report, "jobs"), *member;
    size_t index;
    g_autoptr(Table) table = table_new();
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        table_add_column(table, titles[i], i == 0, i == 1);
    json_array_foreach(members, index, member) {
        const char *result = json_get_text_or(member, "gate", json_get_text(member, "state"));
        table_add_cell(table, values_plain(json_object_get(member, "job")), TONE_PLAIN);
        table_add_cell(table, g_strdup(json_get_text(member, "name")), TONE_PLAIN);
        table_add_cell(table, g_strdup(result),
                       streq(result, "pass")              ? TONE_GOOD
                       : g_str_has_prefix(result, "fail") ? TONE_BAD
                                                          : TONE_DOUBT);
        table_add_cell(table, cases_summary(member), TONE_PLAIN);
    }
    print_heading(page, report);
    fputc('\n', page->out);
    (page->markdown ? table_print_markdown : table_print)(table, page->out);
    json_array_foreach(members, index, member) {
        if (!style->all && !style->columns && is_uneventful(member))
            continue;
        fputc('\n', page->out);
        print_page(page, member, style);
    }
    fputs(page->markdown ? "" : "\n", page->out);
    print_notes(page, report);
    g_autofree char *summary = cases_summary(report);
    line(page, LINE_PARAGRAPH, TONE_PLAIN, "The whole sweep has %s", summary);
    print_conclusion(page, report);
}

static void add_rows(Rows *rows, const json_t *report, Format format)
{
    json_t *entry;
    size_t index;
    json_array_foreach(json_object_get(report, "cases"), index, entry) {
        g_autoptr(json_t) row = json_pack("{sO sO}", "job", json_object_get(report, "job"), "name",
                                          json_object_get(report, "name"));
        json_object_update(row, entry);
        if (format == FORMAT_CSV) {
            json_set_text(row, "metric", cases_metric(report));
            json_object_update(row, json_object_get(json_object_get(entry, "metrics"), cases_metric(report)));
        }
        rows_add(rows, row);
    }
}

static void print_rows(FILE *out, const json_t *report, Format format)
{
    static const Column columns[] = {
        { .key = "job" },      { .key = "name" },     { .key = "case" },
        { .key = "variant" },  { .key = "parity" },   { .key = "baseline_parity" },
        { .key = "verdict" },  { .key = "ratio" },    { .key = "low" },
        { .key = "high" },     { .key = "rounds" },   { .key = "metric" },
        { .key = "baseline" }, { .key = "value" },    { .key = "gate" },
        { .key = "detail" },   { .key = "accepted" }, { 0 },
    };
    Rows *rows = rows_begin(out, format, columns);
    const json_t *members = json_object_get(report, "jobs");
    add_rows(rows, report, format);
    for (size_t i = 0; i < json_array_size(members); i++)
        add_rows(rows, json_array_get(members, i), format);
    rows_end(rows);
}

static void print_text(FILE *out, const json_t *report, const ReportStyle *style)
{
    (json_object_get(report, "jobs") ? print_sweep : print_page)(
        &(Page){ out, style->format == FORMAT_MARKDOWN }, report, style);
}

static void print_html(FILE *out, const json_t *report, const ReportStyle *style)
{
    g_autofree char *plain = NULL;
    size_t size;
    FILE *memory = open_memstream(&plain, &size);
    if (memory) {
        print_text(memory, report, style);
        fclose(memory);
    }
    report_page_print(out, report, plain ? plain : "");
}

void render_report(FILE *out, const json_t *report, const ReportStyle *style)
{
    Format format = style->format;
    if (format == FORMAT_JSON)
        cli_print_json(out, report, format);
    else if (format == FORMAT_JSONL || format == FORMAT_CSV)
        print_rows(out, report, format);
    else if (format == FORMAT_HTML)
        print_html(out, report, style);
    else
        print_text(out, report, style);
}
