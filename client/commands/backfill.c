/* matrixctl backfill. */
#include "client/lib/backfill.h"

#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/follow.h"
#include "client/lib/submission.h"
#include "client/render/rows.h"
#include "client/render/values.h"
#include "schema/util/text.h"

typedef enum { FILLED_MEASURED, FILLED_FAILED, FILLED_CANCELLED } FilledResult;
static const char *const filled_result_names[] = { "measured", "failed", "cancelled", NULL };

/* What became of one commit. */
#define FILLED_COMMIT(X)                                                                                     \
    X(TEXT, revision)                                                                                        \
    X(TEXT, subject)                                                                                         \
    X(TEXT, name)                                                                                            \
    X(ID, job)                                                                                               \
    X(WORD, result, FilledResult, filled_result_names, FILLED_FAILED)                                        \
    X(TEXT, detail)
DECLARE_RECORD(FilledCommit, filled_commit, FILLED_COMMIT)

static char *show_revision(const void *commit)
{
    return values_revision(((const FilledCommit *)commit)->revision, false);
}

static char *explain_no_values(Link *link, int64_t job)
{
    g_autofree char *id = g_strdup_printf("%" PRId64, job);
    g_autoptr(Report) report = fetch_report(link, id, false, NULL);
    for (guint i = 0; report && i < report->cases->len; i++) {
        const ReportRow *row = report->cases->pdata[i];
        if (row->detail)
            return g_strdup_printf("%s: %s", row->name, row->detail);
    }
    return g_strdup(report && report->reasons->len ? report->reasons->pdata[0] : "no case gave a value");
}

static bool await_entry(Link *link, const BackfillEntry *entry, FilledCommit *commit, GError **error)
{
    g_autoptr(JobStatus) status =
        link_ask_record(link, json_pack("{ss sI}", "op", "wait", "job", (json_int_t)entry->job), "status",
                        job_status_type(), error);
    int64_t measured;
    if (!status || !precedent_find(entry->precedent, link, entry->commit->name, &measured, error))
        return false;
    if (status->state == JOB_CANCELLED)
        commit->result = FILLED_CANCELLED;
    else if (status->error)
        commit->detail = g_strdup(status->error->message);
    else if (!measured)
        commit->detail = explain_no_values(link, entry->job);
    else
        commit->result = FILLED_MEASURED;
    return true;
}

static int by_place(const void *first, const void *second)
{
    guint a = (*(const BackfillEntry *const *)first)->place,
          b = (*(const BackfillEntry *const *)second)->place;
    return (a > b) - (a < b);
}

/* Old commits that do not build are to be expected, so one value is enough for success. */
static bool await_all(Cli *cli, Backfill *backfill, GError **error)
{
    static const ColumnStyle styles[] = { { "revision", .show = show_revision },
                                          { "job", .right = true },
                                          { 0 } };
    static const RowLayout layout = { filled_commit_type, "revision,job,name,result,subject,detail", styles };
    g_autofree char *job = g_strdup_printf("%" PRId64, backfill->job);
    if (backfill->job && !follow_progress(cli->link, job, false, error))
        return false;
    g_ptr_array_sort(backfill->entries, by_place);
    g_autoptr(json_t) rows = json_array();
    guint counts[G_N_ELEMENTS(filled_result_names)] = { 0 };
    EACH(const BackfillEntry, entry, backfill->entries) {
        g_autofree char *subject = secrets_mask(cli_secrets(), entry->commit->text);
        g_autoptr(FilledCommit) commit = filled_commit_copy(&(FilledCommit){
            entry->commit->name, subject, (char *)entry->name, entry->job, FILLED_FAILED, entry->problem });
        if (entry->job && !await_entry(cli->link, entry, commit, error))
            return false;
        counts[commit->result]++;
        json_array_append_new(rows, filled_commit_to_json(commit));
    }
    rows_print(cli->format, &layout, rows);
    if (counts[FILLED_MEASURED] < backfill->entries->len)
        cli_say("warning: %u of the %u have no values", backfill->entries->len - counts[FILLED_MEASURED],
                backfill->entries->len);
    cli->status = counts[FILLED_MEASURED] && !counts[FILLED_CANCELLED] ? EXIT_PASSED : ERROR_FAILED;
    return true;
}

static bool announce(const Backfill *backfill, GError **error)
{
    guint added = 0, known = 0, chosen = backfill->entries->len / backfill->points->len;
    EACH(const BackfillEntry, entry, backfill->entries) {
        added += entry->is_new;
        known += entry->job && !entry->is_new;
    }
    if (!added && !known)
        return fail(error, ERROR_INPUT, "the sources of none of the range's commits could be had");
    g_autofree char *counts = g_strdup_printf(
        "%u of the range's %u commit%s: %u job%s to run, and %u measured or queued already", chosen,
        backfill->commits->len, plural(backfill->commits->len), added, plural(added), known);
    if (backfill->job)
        cli_say("job %" PRId64 " submitted, for %s\n`matrixctl cancel %" PRId64 "` stops it", backfill->job,
                counts, backfill->job);
    else
        cli_say("nothing is submitted for %s", counts);
    return true;
}

static void print_receipt(const Cli *cli, const Backfill *backfill)
{
    g_autoptr(json_t) receipt = backfill->job
                                    ? json_pack("{sI ss ss}", "job", (json_int_t)backfill->job, "name",
                                                backfill->name, "state", "queued")
                                    : json_pack("{sn ss sn}", "job", "name", backfill->name, "state");
    if (format_is_json(cli->format))
        cli_print_json(stdout, receipt, cli->format);
    else if (backfill->job)
        printf("%" PRId64 "\n", backfill->job);
}

bool command_backfill(Cli *cli, GError **error)
{
    Overrides overrides = { 0 };
    const char *steps_text = NULL;
    int64_t steps = 0;
    gboolean wait = false;
    const GOptionEntry *options =
        OPTIONS(TEXT_OPTION("steps", &steps_text, "Only this many commits, spread over the range", "N"),
                FLAG_OPTION("wait", 'w', &wait, "Show progress, then list what became of each commit"),
                SET_OPTION(overrides), OVERRIDE_OPTIONS(overrides));
    if (!cli_read(cli, options, 2, 2, error) || !cli_read_number("steps", steps_text, 1, &steps, error))
        return false;
    g_autoptr(Submission) submission = submission_read(cli->args[0], &overrides, error);
    if (!submission || !cli_connect(cli, error))
        return false;
    g_autoptr(Backfill) backfill = backfill_submit(cli->link, submission, cli->args[1], steps, error);
    if (!backfill || !announce(backfill, error))
        return false;
    if (wait)
        return await_all(cli, backfill, error);
    print_receipt(cli, backfill);
    return true;
}
