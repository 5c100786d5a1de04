/* matrixctl submit and rerun. */
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/follow.h"
#include "client/lib/submission.h"

typedef struct {
    gboolean wait, cancel_on_exit;
    GStrv accept;
    Viewing viewing;
} Following;

static void following_clear(Following *following)
{
    g_strfreev(following->accept);
    viewing_clear(&following->viewing);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Following, following_clear)

/* `overrides` may be NULL. */
static bool parse(Cli *cli, Following *following, const Overrides *overrides, GError **error)
{
    viewing_init(&following->viewing);
    const GOptionEntry own[] = {
        FLAG_OPTION("wait", 'w', &following->wait,
                    "Show progress, then print the report and exit with the gate"),
        FLAG_OPTION("cancel-on-exit", 0, &following->cancel_on_exit,
                    "Cancel the job if this command is stopped"),
        LIST_OPTION("accept", &following->accept, "Let no change in these cases block; repeatable", "GLOB"),
        { 0 },
    };
    const GOptionEntry *groups[] = { own, following->viewing.entries,
                                     overrides ? overrides->set_entries : NULL,
                                     overrides ? overrides->entries : NULL, NULL };
    if (!cli_parse(cli, groups, 1, 1, error))
        return false;
    return following->wait || !(following->cancel_on_exit || following->viewing.artifacts) ||
           fail(error, ERROR_INPUT, "--%s needs --wait",
                following->cancel_on_exit ? "cancel-on-exit" : "artifacts");
}

static Spec *load_spec(Submission *submission, const Following *following, GError **error)
{
    for (char **glob = following->accept; glob && *glob; glob++)
        texts_add_once(submission->accept, *glob);
    return spec_load(submission, error);
}

static bool acknowledge(Cli *cli, Link *link, int64_t id, const char *name, const Following *following,
                        GError **error)
{
    g_autofree char *job = g_strdup_printf("%" PRId64, id);
    if (following->wait) {
        cli_say("job %s submitted: %s", job, name);
        return follow_job(cli, link, job, false, &following->viewing, error);
    }
    g_autoptr(json_t) receipt =
        json_pack("{sI ss ss}", "job", (json_int_t)id, "name", name, "state", "queued");
    if (cli->format == FORMAT_JSON || cli->format == FORMAT_JSONL)
        cli_print_json(stdout, receipt, cli->format);
    else
        puts(job);
    return true;
}

bool command_submit(Cli *cli, GError **error)
{
    g_auto(Overrides) overrides;
    g_auto(Following) following = { 0 };
    overrides_init(&overrides);
    g_autoptr(Submission) submission =
        parse(cli, &following, &overrides, error) ? submission_read(cli->args[0], &overrides, error) : NULL;
    g_autoptr(Spec) spec = submission ? load_spec(submission, &following, error) : NULL;
    g_autoptr(Link) link = spec ? link_open(cli->socket, error) : NULL;
    int64_t id = link ? submission_send(link, spec, submission, following.cancel_on_exit, error) : 0;
    return id && acknowledge(cli, link, id, spec->name, &following, error);
}

bool command_rerun(Cli *cli, GError **error)
{
    g_auto(Following) following = { 0 };
    g_autoptr(Link) link = parse(cli, &following, NULL, error) ? link_open(cli->socket, error) : NULL;
    g_autoptr(json_t) report = link ? follow_fetch_report(link, cli->args[0], false, error) : NULL;
    g_autoptr(Submission) submission =
        report ? submission_fetch(link, json_get_int(report, "job"), error) : NULL;
    if (!submission)
        return false;
    submission->run = 0;
    submission->rerun_of = json_get_int(report, "job");
    submission->seed = json_get_int(report, "seed");
    g_autoptr(Spec) spec = load_spec(submission, &following, error);
    for (guint i = 0; spec && i < spec->variants->len; i++)
        if (((const Variant *)spec->variants->pdata[i])->in_place)
            cli_say("warning: %s is used in place, so it is measured as it is now",
                    ((const Variant *)spec->variants->pdata[i])->path);
    int64_t id = spec ? submission_repeat(link, submission, following.cancel_on_exit, error) : 0;
    return id && acknowledge(cli, link, id, spec->name, &following, error);
}
