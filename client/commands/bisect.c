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

/* The worst row of the job that measured the blamed commit, with its causes. */
static void print_causes(const Cli *cli, const Bisection *result)
{
    const BisectionStep *step = result->revision ? list_find(result->steps, result->revision) : NULL;
    if (!step || result->kind != REGRESSION_SLOWER)
        return;
    g_autofree char *job = g_strdup_printf("%" PRId64, step->job);
    g_autoptr(Report) report = fetch_report(cli->link, job, false, NULL);
    if (!report)
        return;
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
