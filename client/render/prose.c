#include "client/render/prose.h"

#include <inttypes.h>
#include <math.h>

#include "client/render/accept.h"
#include "client/render/cases.h"
#include "client/render/causes.h"
#include "client/render/coverage.h"
#include "client/render/kernels.h"
#include "client/render/values.h"
#include "schema/util/text.h"

enum { SHOWN_CASES = 200, SHOWN_KERNELS = 30, SHOWN_ITEMS = 12 };

typedef enum { LINE_TITLE, LINE_PARAGRAPH, LINE_ITEM } LineKind;

static const Tone gate_tones[] = {
    [GATE_PASS] = TONE_GOOD, [GATE_INCOMPLETE] = TONE_DOUBT, [GATE_FAIL] = TONE_BAD, [GATE_NONE] = TONE_DOUBT
};

G_GNUC_PRINTF(4, 5) static void line(const Page *page, LineKind kind, Tone tone, const char *format, ...)
{
    static const char *const marks[] = { [LINE_TITLE] = "### ", [LINE_PARAGRAPH] = "\n", [LINE_ITEM] = "- " };
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    if (page->markdown) {
        const char *emphasis = kind == LINE_PARAGRAPH && tone != TONE_PLAIN ? "**" : "";
        fprintf(page->out, "%s%s", marks[kind], emphasis);
        print_markdown(page->out, text);
        fputs(emphasis, page->out);
    } else {
        fputs(kind == LINE_ITEM ? "  " : "", page->out);
        print_toned(page->out, text, tone);
    }
    fputc('\n', page->out);
}

#define paragraph(page, ...) line(page, LINE_PARAGRAPH, TONE_PLAIN, __VA_ARGS__)
#define item(page, ...) line(page, LINE_ITEM, TONE_PLAIN, __VA_ARGS__)

static void print_log(const Page *page, const char *log)
{
    print_block(page->out, log ? log : "", page->markdown);
}

static guint count_shown(const Page *page, const GPtrArray *list, guint limit)
{
    return page->all ? list->len : MIN(list->len, limit);
}

/* "a, b and 3 more (--all)". */
static char *list_some(const Page *page, const GPtrArray *names, guint limit)
{
    guint shown = count_shown(page, names, limit);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < shown; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    if (shown < names->len)
        g_string_append_printf(text, " and %u more (--all)", names->len - shown);
    return g_string_free(text, false);
}

static void print_heading(const Page *page, const Report *report)
{
    const char *device = NULL;
    EACH(const ReportVariant, variant, report->variants)
        if (!device || variant->role == ROLE_CANDIDATE)
            device = variant->device;
    line(page, LINE_TITLE, TONE_STRONG, "%s (job %" PRId64 ")%s%s", report->name, report->job,
         device ? " on " : "", device ? device : "");
    if (report->origin)
        item(page, "imported: job %" PRId64 " on %s", report->origin->job, report->origin->host);
    EACH(const ReportVariant, variant, report->variants) {
        g_autofree char *revision = values_revision(variant->revision, variant->dirty);
        const char *ref = variant->dirty ? "with uncommitted changes" : variant->ref;
        if (revision && ref && !g_str_has_prefix(variant->revision, ref))
            item(page, "%s: %s (%s)", variant->name, revision, ref);
        else if (revision)
            item(page, "%s: %s", variant->name, revision);
    }
}

static void print_difference(const Page *page, const FactDifference *difference)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *variant;
    json_t *value;
    json_object_foreach(difference->values, variant, value) {
        g_autofree char *plain = values_plain(value);
        if (json_object_size(difference->values) > 2)
            g_string_append_printf(text, "%s%s ", text->len ? ", " : "", variant);
        else if (text->len)
            g_string_append(text, " → ");
        if (plain && *plain)
            g_string_append_printf(text, "%.80s", plain);
        else
            g_string_append(text, plain ? "(empty)" : "(none)");
    }
    item(page, "%s: %s", difference->key, text->str);
}

static void print_differences(const Page *page, const GPtrArray *differences)
{
    guint shown = count_shown(page, differences, SHOWN_ITEMS);
    if (shown)
        paragraph(page, "The environments differ:");
    for (guint i = 0; i < shown; i++)
        print_difference(page, differences->pdata[i]);
    if (shown < differences->len)
        item(page, "and %u more: --all shows them", differences->len - shown);
}

static void print_checks(const Page *page, const GPtrArray *variants)
{
    EACH(const ReportVariant, variant, variants) {
        const VariantCheck *check = variant->check;
        if (!check)
            continue;
        line(page, LINE_PARAGRAPH, check->status == CHECK_PASSED ? TONE_PLAIN : TONE_BAD, "%s: %s",
             variant->name, check->detail ? check->detail : "the check passed");
        print_log(page, check->log);
    }
}

static void print_lease_command(const Page *page, const char *when, const CommandRun *run)
{
    if (!run || (run->outcome == COMMAND_PASSED && !page->all))
        return;
    g_autofree char *time = run->duration_ns == NO_INT ? NULL : text_duration((double)run->duration_ns);
    paragraph(page, "%s the lease, this %s (%s): %s", when, run->detail, time ? time : "not timed",
              run->command);
    print_log(page, run->output);
}

static void print_conclusion(const Page *page, const Report *report)
{
    if (report->error) {
        line(page, LINE_PARAGRAPH, TONE_BAD, "The job failed: %s", report->error->message);
        print_log(page, report->error->log);
        paragraph(page, "For the whole log: %smatrixctl logs %" PRId64,
                  g_getenv("MATRIX_EMBEDDED") ? "matrixd -- " : "", report->job);
    } else if (report->imported) {
        paragraph(page, "Imported from %s results, so there is no gate: see `matrixctl compare`.",
                  report->imported);
    } else if (report->state != JOB_DONE) {
        line(page, LINE_PARAGRAPH, TONE_DOUBT, "The job is %s, so it has no gate%s.",
             job_state_names[report->state], report->state == JOB_CANCELLED ? "" : " yet");
    } else {
        g_autofree char *reasons = texts_join(report->reasons, "; ");
        line(page, LINE_PARAGRAPH, gate_tones[report->gate], *reasons ? "Gate: %s (%s)" : "Gate: %s%s",
             gate_names[report->gate], reasons);
    }
}

/* Markdown folds the names away. That is one line of HTML, so no cut of the report can leave it open. */
static void print_gaps(const Page *page, const Coverage *entry)
{
    g_autofree char *title = coverage_title(entry);
    g_autofree char *names = list_some(page, entry->gaps, SHOWN_CASES);
    if (page->markdown) {
        g_autofree char *safe_title = text_printable(title, false),
                        *safe_names = text_printable(names, false);
        g_autofree char *fold = g_markup_printf_escaped(
            "<details><summary>Not covered: <code>%s</code></summary><code>%s</code></details>", safe_title,
            safe_names);
        fprintf(page->out, "\n%s\n", fold);
    } else if (page->all) {
        item(page, "%s, not covered: %s", title, names);
    }
}

static void print_coverage(const Page *page, const Report *report)
{
    if (!report->coverage || report->coverage->len == 0)
        return;
    g_autoptr(GPtrArray) entries = coverage_merge(report->coverage, report->variants->len);
    bool hides_names = false;
    EACH(const Coverage, entry, entries)
        hides_names = hides_names || (entry->gaps->len && !page->all && !page->markdown);
    paragraph(page, "Coverage%s:", hides_names ? " (--all names what is not covered)" : "");
    EACH(const Coverage, entry, report->coverage) {
        g_autofree char *names = list_some(page, entry->new_gaps, SHOWN_ITEMS);
        if (entry->new_gaps->len)
            line(page, LINE_ITEM, TONE_DOUBT, "New in %s, and not covered: %s", entry->variant, names);
    }
    EACH(const Coverage, entry, entries) {
        g_autofree char *title = coverage_title(entry);
        item(page, "%s: %" PRId64 " of %" PRId64, title, entry->total - entry->gaps->len, entry->total);
    }
    EACH(const Coverage, entry, entries)
        if (entry->gaps->len)
            print_gaps(page, entry);
}

static void print_targets(const Page *page, const GPtrArray *targets)
{
    if (!targets)
        return;
    g_autoptr(GPtrArray) filtered = g_ptr_array_new();
    EACH(const ReportTarget, target, targets) {
        if (target->status == TARGET_FILTERED)
            g_ptr_array_add(filtered, target->name);
        EACH(const TargetError, failure, target->errors) {
            line(page, LINE_PARAGRAPH, TONE_BAD, "%s of %s: %s", target->name, failure->variant,
                 failure->message);
            print_log(page, failure->log);
        }
    }
    g_autofree char *names = list_some(page, filtered, SHOWN_ITEMS);
    if (filtered->len)
        paragraph(page, "Targets that were not asked for: %s", names);
}

static void print_best(const Page *page, const Report *report)
{
    guint shown = report->best ? count_shown(page, report->best, SHOWN_CASES) : 0;
    if (shown)
        paragraph(page, "The best %s:", report->settings->compare);
    for (guint i = 0; i < shown; i++) {
        const BestVariant *best = report->best->pdata[i];
        g_autofree char *ties = texts_join(best->ties, ", ");
        item(page, "%s: %s%s%s", best->name, best->variant, best->ties->len ? ", tied with " : "", ties);
    }
}

static void print_rerun(const Page *page, const Report *report)
{
    if (!report->changed_since)
        return;
    paragraph(page, "Since job %" PRId64 ", which this repeats, the environment has %s", report->rerun_of,
              report->changed_since->len ? "changed:" : "not changed.");
    EACH(const FactChange, change, report->changed_since) {
        g_autofree char *text = values_change(change);
        item(page, "%s", text);
    }
}

static void print_summary(const Page *page, const ReportSummary *summary)
{
    g_autofree char *counts = cases_summary(summary);
    paragraph(page, "%s", counts);
    EACH(const GeometricMean, mean, summary->geometric_mean) {
        g_autofree char *ratio = values_ratio(mean->ratio, NAN, NAN);
        if (ratio && mean->cases > 1)
            item(page, "%s: %s as a geometric mean of the %" PRId64 " cases timed on both variants",
                 mean->variant, ratio, mean->cases);
    }
    guint shown = 0;
    EACH(const ReasonCount, reason, summary->reasons) {
        if (reason->count < 2 || (shown == SHOWN_ITEMS && !page->all))
            continue;
        item(page, "%" PRId64 ": %s", reason->count, reason->reason);
        shown++;
    }
}

/* NULL if nothing asks for columns. The spec's axis gives way to the worst cases, unless all of them `fit`.
 */
static Table *table_with_columns(const Page *page, const Report *report, bool fit)
{
    const TableSettings *settings = report->settings->report;
    const GPtrArray *metrics = settings ? settings->metrics : NULL;
    const char *axis = page->columns;
    if (!axis && fit && settings)
        axis = settings->columns;
    const ReportRow *first = report->cases->pdata[0];
    bool by_variant = axis ? streq(axis, "variant") && !pairs_get(first->axes, axis) : metrics != NULL;
    if (by_variant)
        return cases_by_variant(report, metrics, page->all);
    return axis ? cases_side_by_side(report, axis, page->all) : NULL;
}

static void print_cases(const Page *page, const Report *report)
{
    guint count = report->cases->len, shown = count_shown(page, report->cases, SHOWN_CASES), folded = 0;
    g_autoptr(Table) table = table_with_columns(page, report, shown == count);
    if (table) {
        shown = count;
    } else {
        folded = page->all ? 0 : cases_count_folded(report);
        shown = MIN(shown, count - folded);
        table = cases_table(report, shown, page->all);
    }
    if (shown) {
        fputc('\n', page->out);
        table_print(table, page->out, page->markdown);
    }
    if (shown + folded < count)
        paragraph(page, "These are the worst %u cases: --all shows the other %u.", shown, count - shown);
    else if (folded)
        paragraph(page, "--all shows the %u cases that passed without being timed, or were skipped.", folded);
}

/* What many rows would otherwise repeat. */
static void print_about_causes(const Page *page, const GPtrArray *rows)
{
    g_autoptr(Groups) unexplained = causes_group_unexplained(rows);
    EACH(const Group, reason, unexplained->list)
        if (reason->items->len > 1)
            paragraph(page, "No cause is named for %u cases: %s", reason->items->len, reason->key);
    g_autoptr(GPtrArray) hints = causes_hints(rows);
    guint shown = count_shown(page, hints, SHOWN_ITEMS);
    for (guint i = 0; i < shown; i++)
        paragraph(page, "hint: %s", (const char *)hints->pdata[i]);
}

static void print_device_code(const Page *page, const Report *report, const DeviceCode *code)
{
    g_autofree char *summary = kernels_summary(code);
    paragraph(page, "Device code of %s: %s", code->variant, summary);
    EACH(const char, note, code->notes)
        item(page, "%s", note);
    g_autoptr(GPtrArray) kernels = kernels_changed(report, code->variant);
    if (kernels->len == 0)
        return;
    guint shown = count_shown(page, kernels, SHOWN_KERNELS);
    g_autoptr(Table) table = kernels_table(kernels, shown);
    fputc('\n', page->out);
    table_print(table, page->out, page->markdown);
    if (shown < kernels->len)
        paragraph(page, "These are %u kernels: --all shows the other %u.", shown, kernels->len - shown);
    fputs(page->markdown ? "" : "\n", page->out);
}

static void print_notes(const Page *page, const GPtrArray *notes)
{
    EACH(const char, note, notes)
        line(page, LINE_PARAGRAPH, TONE_DOUBT, "%s", note);
}

static void print_workload_notes(const Page *page, const GPtrArray *notes)
{
    if (notes->len)
        paragraph(page, "The workload says:");
    EACH(const char, note, notes)
        item(page, "%s", note);
}

/* Only Markdown has them, since it is what a pull request shows. */
static void print_trailers(const Page *page, const Report *report)
{
    g_autoptr(GPtrArray) lines = page->markdown ? accept_trailers(report) : NULL;
    if (!lines || lines->len == 0)
        return;
    guint count = lines->len, shown = count_shown(page, lines, SHOWN_CASES);
    g_ptr_array_set_size(lines, (int)shown);
    g_autofree char *text = texts_join(lines, "\n");
    paragraph(page, "To accept a change that is intended, end a commit's message with its line:");
    print_log(page, text);
    if (shown < count)
        paragraph(page, "These are %u lines: --all shows the other %u.", shown, count - shown);
    if (accept_has_failed_check(report))
        paragraph(page, "The failed check cannot be accepted.");
}

static void print_findings(const Page *page, const Report *report)
{
    print_heading(page, report);
    if (report->cases->len)
        print_cases(page, report);
    fputs(page->markdown ? "" : "\n", page->out);
    print_about_causes(page, report->cases);
    for (guint i = 0; report->device_code && i < report->device_code->len; i++)
        print_device_code(page, report, report->device_code->pdata[i]);
    /* A job that stopped early has learnt more about one variant than another. */
    if (report->state == JOB_DONE)
        print_differences(page, report->differences);
    print_workload_notes(page, report->workload_notes);
    print_coverage(page, report);
    print_targets(page, report->targets);
    print_checks(page, report->variants);
    if (report->lease) {
        print_lease_command(page, "Before", report->lease->before);
        print_lease_command(page, "After", report->lease->after);
    }
    print_notes(page, report->notes);
    if (report->cases->len)
        print_summary(page, report->summary);
    print_best(page, report);
    print_rerun(page, report);
    g_autofree char *blame = values_blame(report);
    if (blame)
        line(page, LINE_PARAGRAPH, TONE_STRONG, "%s", blame);
}

static bool is_uneventful(const Report *report)
{
    EACH(const ReportRow, row, report->cases)
        if (row->changes->len || row->causes->len)
            return false;
    for (guint i = 0; report->device_code && i < report->device_code->len; i++)
        if (((const DeviceCode *)report->device_code->pdata[i])->identical != MAYBE_YES)
            return false;
    const ReportSummary *summary = report->summary;
    return report->gate == GATE_PASS && !summary->slower && !summary->faster && !summary->timed &&
           !report->best && !(report->changed_since && report->changed_since->len);
}

/* A backfill's members all have one name. */
static char *name_of_member(const Report *report, const Report *member)
{
    const ReportVariant *first = member->variants->len ? member->variants->pdata[0] : NULL;
    g_autofree char *revision =
        report->backfill && first ? values_revision(first->revision, first->dirty) : NULL;
    return revision ? g_strconcat(member->name, " at ", revision, NULL) : g_strdup(member->name);
}

/* A line for each member, then the reports of those in which something happened. */
static void print_sweep(const Page *page, const Report *report)
{
    g_autoptr(Table) table = table_new();
    table_add_column(table, "job", true, false);
    table_add_column(table, "name", false, true);
    table_add_column(table, "result", false, false);
    table_add_column(table, "cases", false, false);
    EACH(const Report, member, report->jobs) {
        const char *result =
            member->gate == GATE_NONE ? job_state_names[member->state] : gate_names[member->gate];
        table_add_cell(table, g_strdup_printf("%" PRId64, member->job), TONE_PLAIN);
        table_add_cell(table, name_of_member(report, member), TONE_PLAIN);
        table_add_cell(table, g_strdup(result),
                       member->state == JOB_FAILED ? TONE_BAD : gate_tones[member->gate]);
        table_add_cell(table, cases_summary(member->summary), TONE_PLAIN);
    }
    print_heading(page, report);
    fputc('\n', page->out);
    table_print(table, page->out, page->markdown);
    EACH(const Report, member, report->jobs) {
        if (!page->all && !page->columns && is_uneventful(member))
            continue;
        fputc('\n', page->out);
        print_findings(page, member);
        print_conclusion(page, member);
    }
    fputs(page->markdown ? "" : "\n", page->out);
    print_notes(page, report->notes);
    g_autofree char *summary = cases_summary(report->summary);
    paragraph(page, "The whole %s has %s", report->backfill ? "backfill" : "sweep", summary);
}

void prose_print(const Page *page, const Report *report)
{
    if (report->jobs->len)
        print_sweep(page, report);
    else
        print_findings(page, report);
    print_trailers(page, report);
    print_conclusion(page, report);
}
