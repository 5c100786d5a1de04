/* matrixctl status, cancel, wait, report, logs and timeline. */
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/follow.h"
#include "client/lib/timeline.h"
#include "client/render/rows.h"

/* `why` is what keeps it waiting. */
#define SHOWN_STATUS(X) X(TEXT, why) X(RECORD, error, Failure, failure) X(TEXT, progress)
DECLARE_RECORD(ShownStatus, shown_status, SHOWN_STATUS)

static char *show_detail(const void *record)
{
    const ShownStatus *status = record;
    if (status->why)
        return g_strdup(status->why);
    return g_strdup(status->error ? status->error->message : status->progress);
}

static const ColumnStyle styles[] = { { "job", .right = true }, { "detail", .show = show_detail }, { 0 } };
static const RowLayout layout = { shown_status_type, "job,name,state,gate,device,submitted,detail", styles };

static void print_status(const Cli *cli, const json_t *reply)
{
    const json_t *one = json_object_get(reply, "status");
    if (one && cli->format == FORMAT_JSON) {
        cli_print_json(stdout, one, cli->format);
        return;
    }
    g_autoptr(json_t) jobs = one ? json_pack("[O]", one) : json_incref(json_object_get(reply, "jobs"));
    rows_print(cli->format, &layout, jobs);
    if (json_array_size(jobs) == 0)
        cli_say("no jobs yet: submit one with `matrixctl submit SPEC`");
}

bool command_status(Cli *cli, GError **error)
{
    const char *limit_text = NULL;
    int64_t limit = 10;
    const GOptionEntry *options =
        OPTIONS(TEXT_OPTION("limit", &limit_text, "Show this many finished jobs (10); 0 is all", "N"));
    if (!cli_read(cli, options, 0, 1, error) || !cli_read_number("limit", limit_text, 0, &limit, error) ||
        !cli_connect(cli, error))
        return false;
    json_t *request =
        json_pack("{ss ss* sI}", "op", "status", "job", cli->args[0], "limit", (json_int_t)limit);
    g_autoptr(json_t) reply = link_ask(cli->link, request, error);
    if (reply)
        print_status(cli, reply);
    return reply != NULL;
}

bool command_cancel(Cli *cli, GError **error)
{
    if (!cli_read(cli, NULL, 1, 1, error) || !cli_connect(cli, error))
        return false;
    g_autoptr(json_t) reply =
        link_ask(cli->link, json_pack("{ss ss}", "op", "cancel", "job", cli->args[0]), error);
    g_autoptr(JobStatus) status = job_status_from_json(json_object_get(reply, "status"), error);
    if (!status)
        return false;
    if (cli->format != FORMAT_TABLE)
        print_status(cli, reply);
    else
        cli_say("job %" PRId64 " %s %s", status->job,
                status->state == JOB_CANCELLED ? "is" : "had already ended: it is",
                job_state_names[status->state]);
    return true;
}

bool command_wait(Cli *cli, GError **error)
{
    Viewing viewing = { 0 };
    gboolean cancel_on_exit = false;
    const GOptionEntry *options = OPTIONS(
        FLAG_OPTION("cancel-on-exit", 0, &cancel_on_exit, "Cancel the job if this command is stopped"),
        VIEWING_OPTIONS(viewing));
    if (!cli_read(cli, options, 1, 1, error) || !cli_connect(cli, error))
        return false;
    return follow_job(cli, cli->args[0], cancel_on_exit, &viewing, error);
}

bool command_report(Cli *cli, GError **error)
{
    Viewing viewing = { 0 };
    if (!cli_read(cli, OPTIONS(VIEWING_OPTIONS(viewing)), 1, 1, error) || !cli_connect(cli, error))
        return false;
    return follow_report(cli, cli->args[0], &viewing, error);
}

bool command_logs(Cli *cli, GError **error)
{
    gboolean follow = false;
    const GOptionEntry *options =
        OPTIONS(FLAG_OPTION("follow", 'f', &follow, "Go on printing until the job ends"));
    if (!cli_read(cli, options, 1, 1, error) || !cli_connect(cli, error))
        return false;
    return fetch_logs(cli->link, cli->args[0], stdout, follow, error);
}

bool command_timeline(Cli *cli, GError **error)
{
    const char *glob = NULL;
    const GOptionEntry *options = OPTIONS(TEXT_OPTION("case", &glob, "Only these cases", "GLOB"));
    if (!cli_read(cli, options, 1, 1, error) || !cli_connect(cli, error))
        return false;
    return timeline_print(cli->link, cli->args[0], glob, error);
}
