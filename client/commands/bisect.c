/* matrixctl bisect. */
#include "client/lib/bisect.h"

#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/fetch.h"
#include "client/lib/submission.h"
#include "client/render/cases.h"
#include "client/render/values.h"
#include "schema/util/text.h"

static Bisection *search_from_job(Cli *cli, const Overrides *overrides, GError **error)
{
    if (overrides->set || overrides->axes || overrides->name || overrides->priority || overrides->rounds ||
        overrides->seed || overrides->verdicts_only)
        return fail_null(error, ERROR_INPUT, "a job is bisected as it was submitted: only --case applies");
    return cli_connect(cli, error) ? bisect_job(cli->link, cli->args[0], overrides->cases, error) : NULL;
}

static Bisection *search_from_spec(Cli *cli, const Overrides *overrides, GError **error)
{
    if (!cli->args[2])
        return fail_null(error, ERROR_INPUT, "usage: matrixctl bisect %s", cli->command->arguments);
    g_autoptr(Submission) submission = submission_read(cli->args[0], overrides, error);
    if (!submission || !cli_connect(cli, error))
        return NULL;
    return bisect_between(cli->link, submission, cli->args[1], cli->args[2], error);
}

/* The first job of a search ran before it was known to be for a speed-up. */
static void rename_variants(Report *report)
{
    EACH(ReportVariant, variant, report->variants)
        set_text(&variant->name, variant->role == ROLE_BASELINE ? "old" : "new");
    EACH(ReportRow, row, report->cases)
        set_text(&row->variant, "new");
}

/* The blamed commit's job may have other cases, if it was the search's first. */
static void keep_case(Report *report, const char *name)
{
    for (guint i = report->cases->len; i-- > 0;)
        if (!streq(((const ReportRow *)report->cases->pdata[i])->name, name))
            g_ptr_array_remove_index(report->cases, i);
}

/* The sought case in the job that measured the blamed commit, with its causes. */
static void print_causes(const Cli *cli, const Bisection *result)
{
    const BisectionStep *step = result->revision ? list_find(result->steps, result->revision) : NULL;
    if (!step || !regression_is_of_speed(result->kind))
        return;
    g_autofree char *job = g_strdup_printf("%" PRId64, step->job);
    g_autoptr(Report) report = fetch_report(cli->link, job, false, NULL);
    if (!report)
        return;
    keep_case(report, result->case_name);
    if (result->kind == REGRESSION_FASTER)
        rename_variants(report);
    g_autoptr(Table) table = cases_table(report, 1, false);
    table_print(table, stdout, cli->format == FORMAT_MARKDOWN);
    putchar('\n');
}

bool command_bisect(Cli *cli, GError **error)
{
    Overrides overrides = { 0 };
    if (!cli_read(cli, OPTIONS(SET_OPTION(overrides), OVERRIDE_OPTIONS(overrides)), 1, 3, error))
        return false;
    g_autoptr(Bisection) result =
        cli->args[1] ? search_from_spec(cli, &overrides, error) : search_from_job(cli, &overrides, error);
    if (!result)
        return false;
    g_autofree char *sentence = values_bisection(result);
    g_autofree char *safe = text_printable(sentence, false);
    if (format_is_json(cli->format)) {
        cli_print_record(cli, bisection_type(), result);
    } else {
        print_causes(cli, result);
        puts(safe);
    }
    cli->status = result->revision ? EXIT_PASSED : ERROR_FAILED;
    return true;
}
