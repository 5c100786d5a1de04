/* matrixctl status, wait, logs, cancel and report. */
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/follow.h"
#include "client/render/rows.h"

static char *show_detail(const json_t *job)
{
    const char *failure = json_get_text(json_object_get(job, "error"), "message");
    return g_strdup(json_get_text_or(job, "why", failure ? failure : json_get_text(job, "progress")));
}

static const Column status_columns[] = {
    { .key = "job", .right = true },
    { .key = "name" },
    { .key = "state" },
    { .key = "gate" },
    { .key = "device" },
    { .key = "submitted" },
    { .key = "detail", .show = show_detail },
    { 0 },
};

static void print_status(const Cli *cli, const json_t *reply)
{
    const json_t *one = json_object_get(reply, "status");
    if (one && cli->format == FORMAT_JSON) {
        cli_print_json(stdout, one, cli->format);
        return;
    }
    g_autoptr(json_t) jobs = one ? json_pack("[O]", one) : json_incref(json_object_get(reply, "jobs"));
    if (rows_print(stdout, cli->format, status_columns, jobs) == 0)
        cli_say("no jobs yet: submit one with `matrixctl submit SPEC`");
}

bool command_status(Cli *cli, GError **error)
{
    g_autofree char *limit = NULL;
    const GOptionEntry own[] = {
        TEXT_OPTION("limit", &limit, "Show this many finished jobs (10); 0 is all", "N"), { 0 }
    };
    if (!cli_parse(cli, (const GOptionEntry *[]){ own, NULL }, 0, 1, error))
        return false;
    g_autoptr(json_t) request = json_pack("{ss ss*}", "op", "status", "job", cli->args[0]);
    g_autoptr(Link) link =
        cli_set_number(request, "limit", limit, 0, error) ? link_open(cli->socket, error) : NULL;
    g_autoptr(json_t) reply = link ? link_ask(link, json_incref(request), error) : NULL;
    if (reply)
        print_status(cli, reply);
    return reply != NULL;
}

bool command_cancel(Cli *cli, GError **error)
{
    g_autoptr(Link) link = cli_parse(cli, NULL, 1, 1, error) ? link_open(cli->socket, error) : NULL;
    g_autoptr(json_t) reply =
        link ? link_ask(link, json_pack("{ss ss}", "op", "cancel", "job", cli->args[0]), error) : NULL;
    if (!reply)
        return false;
    const json_t *status = json_object_get(reply, "status");
    const char *state = json_get_text(status, "state");
    if (cli->format != FORMAT_TABLE)
        print_status(cli, reply);
    else
        cli_say("job %" PRId64 " %s %s", json_get_int(status, "job"),
                streq(state, "cancelled") ? "is" : "had already ended: it is", state);
    return true;
}

bool command_logs(Cli *cli, GError **error)
{
    gboolean follow = false;
    const GOptionEntry own[] = { FLAG_OPTION("follow", 'f', &follow, "Go on printing until the job ends"),
                                 { 0 } };
    g_autoptr(Link) link = cli_parse(cli, (const GOptionEntry *[]){ own, NULL }, 1, 1, error)
                               ? link_open(cli->socket, error)
                               : NULL;
    return link && follow_logs(link, cli->args[0], stdout, follow, error);
}

bool command_wait(Cli *cli, GError **error)
{
    g_auto(Viewing) viewing;
    viewing_init(&viewing);
    gboolean cancel_on_exit = false;
    const GOptionEntry own[] = {
        FLAG_OPTION("cancel-on-exit", 0, &cancel_on_exit, "Cancel the job if this command is stopped"), { 0 }
    };
    bool parsed = cli_parse(cli, (const GOptionEntry *[]){ own, viewing.entries, NULL }, 1, 1, error);
    g_autoptr(Link) link = parsed ? link_open(cli->socket, error) : NULL;
    return link && follow_job(cli, link, cli->args[0], cancel_on_exit, &viewing, error);
}

bool command_report(Cli *cli, GError **error)
{
    g_auto(Viewing) viewing;
    viewing_init(&viewing);
    bool parsed = cli_parse(cli, (const GOptionEntry *[]){ viewing.entries, NULL }, 1, 1, error);
    g_autoptr(Link) link = parsed ? link_open(cli->socket, error) : NULL;
    return link && follow_report(cli, link, cli->args[0], &viewing, error);
}
