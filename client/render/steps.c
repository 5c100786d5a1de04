#include "client/render/steps.h"

#include <inttypes.h>
#include <math.h>

#include "client/render/causes.h"
#include "client/render/values.h"
#include "schema/util/text.h"

enum { SHOWN_CHANGES = 3, SHOWN_SUSPECTS = 5 };

Table *steps_table_new(void)
{
    static const char *const titles[] = { "name", "case",  "variant", "metric",      "device", "commit",
                                          "time", "ratio", "level",   "environment", NULL };
    Table *table = table_new();
    for (const char *const *title = titles; *title; title++)
        table_add_column(table, *title, streq(*title, "ratio"), streq(*title, "case"));
    return table;
}

char *steps_environment(const SeriesStep *step)
{
    const GPtrArray *changes = step->environment;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(changes->len, SHOWN_CHANGES); i++) {
        g_autofree char *change = values_change(changes->pdata[i]);
        g_string_append_printf(text, "%s%s", i ? "; " : "changed too: ", change);
    }
    if (changes->len > SHOWN_CHANGES)
        g_string_append_printf(text, "; and %u more", changes->len - SHOWN_CHANGES);
    return text->len ? g_strdup(text->str) : NULL;
}

G_GNUC_PRINTF(2, 3) static void remark(Table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    table_add_remark(table, text);
}

/* As `git log --oneline --decorate` has it. */
static char *describe_commit(const char *revision, const GPtrArray *tags, const char *subject)
{
    g_autofree char *names = texts_join(tags, ", ");
    g_autofree char *decoration = tags->len ? g_strdup_printf(" (%s)", names) : g_strdup("");
    return g_strdup_printf("%.10s%s%s%s", revision, decoration, subject ? " " : "", subject ? subject : "");
}

static void remark_on_commit(Table *table, const char *lead, const Commit *commit)
{
    g_autofree char *text = describe_commit(commit->revision, commit->tags, commit->subject);
    remark(table, "%s%s", lead, text);
}

static void remark_on_culprit(Table *table, const StepBlame *blame)
{
    g_autofree char *commit = describe_commit(blame->revision, blame->tags, blame->subject);
    g_autofree char *ratio = isfinite(blame->ratio) ? values_ratio(blame->ratio, NAN, NAN) : NULL;
    remark(table, "%s", commit);
    if (blame->bisection)
        remark(table, "found by bisection: %s in job %" PRId64, ratio ? ratio : "seen", blame->job);
    else
        remark(table, "the only commit since the value before");
    if (blame->url)
        remark(table, "%s", blame->url);
}

static void remark_on_range(Table *table, const SeriesStep *step)
{
    const StepRange *range = step->range;
    if (step->blame) {
        const GPtrArray *suspects = step->blame->suspects;
        remark(table, "a bisection could not tell %u commits apart: see job %" PRId64, suspects->len,
               step->blame->bisection);
        for (guint i = 0; i < MIN(suspects->len, SHOWN_SUSPECTS); i++)
            remark_on_commit(table, "suspect ", suspects->pdata[i]);
    } else if (range->commits == 0) {
        remark(table, "the commit did not change");
    } else {
        if (range->commits != NO_INT)
            remark(table, "%" PRId64 " commit%s, and none is blamed", range->commits, plural(range->commits));
        if (range->from->subject || range->from->tags->len)
            remark_on_commit(table, "after ", range->from);
        if (range->to->subject || range->to->tags->len)
            remark_on_commit(table, "up to ", range->to);
    }
    if (range->url)
        remark(table, "%s", range->url);
}

static bool has_culprit(const SeriesStep *step)
{
    return step->blame && step->blame->revision;
}

static char *describe_place(const SeriesStep *step)
{
    if (has_culprit(step))
        return values_revision(step->blame->revision, false);
    if (!step->previous && !step->revision)
        return NULL;
    return g_strdup_printf("%.10s..%.10s", step->previous ? step->previous : "?",
                           step->revision ? step->revision : "?");
}

void steps_table_add(Table *table, const SeriesHistory *series, const SeriesStep *step)
{
    g_autofree char *before = text_quantity(step->before, series->unit);
    g_autofree char *after = text_quantity(step->after, series->unit);
    char *cells[] = { g_strdup(series->name),
                      g_strdup(series->case_name),
                      g_strdup(series->variant),
                      g_strdup(series->metric),
                      g_strdup(series->device),
                      describe_place(step),
                      g_strdup(step->time),
                      values_ratio(step->ratio, NAN, NAN),
                      g_strconcat(before, " → ", after, NULL),
                      steps_environment(step) };
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_add_cell(table, cells[i], TONE_PLAIN);
    if (step->edited)
        remark(table, "✎ workload edited here");
    if (has_culprit(step))
        remark_on_culprit(table, step->blame);
    else if (step->range)
        remark_on_range(table, step);
    if (step->causes->len && !(step->blame && step->blame->job == step->causes_job))
        remark(table, "in the profile of job %" PRId64 ", across the range:", step->causes_job);
    causes_add_to_table(table, &(ReportRow){ .causes = step->causes }, "", true);
}
