/* matrixctl submit and rerun. */
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/follow.h"
#include "client/lib/submission.h"
#include "client/lib/upload.h"

typedef struct {
    gboolean wait, cancel_on_exit;
    GStrv accept;
    Viewing viewing;
} Following;

#define FOLLOWING_OPTIONS(following)                                                                         \
    FLAG_OPTION("wait", 'w', &(following).wait,                                                              \
                "Show progress, then print the report and exit with the gate"),                              \
        FLAG_OPTION("cancel-on-exit", 0, &(following).cancel_on_exit,                                        \
                    "Cancel the job if this command is stopped"),                                            \
        LIST_OPTION("accept", &(following).accept, "Let no change in these cases block; repeatable",         \
                    "GLOB"),                                                                                 \
        VIEWING_OPTIONS((following).viewing)

static bool check_waiting(const Following *following, GError **error)
{
    if (following->wait || !(following->cancel_on_exit || following->viewing.artifacts))
        return true;
    return fail(error, ERROR_INPUT, "--%s needs --wait",
                following->cancel_on_exit ? "cancel-on-exit" : "artifacts");
}

static Spec *load_spec(Submission *submission, const Following *following, GError **error)
{
    for (char **glob = following->accept; glob && *glob; glob++)
        texts_add_once(submission->accept, *glob);
    return spec_load(submission, error);
}

static bool acknowledge(Cli *cli, int64_t id, const char *name, const Following *following, GError **error)
{
    g_autofree char *job = g_strdup_printf("%" PRId64, id);
    if (following->wait) {
        cli_say("job %s submitted: %s", job, name);
        return follow_job(cli, job, false, &following->viewing, error);
    }
    g_autoptr(json_t) receipt =
        json_pack("{sI ss ss}", "job", (json_int_t)id, "name", name, "state", "queued");
    if (format_is_json(cli->format))
        cli_print_json(stdout, receipt, cli->format);
    else
        puts(job);
    return true;
}

bool command_submit(Cli *cli, GError **error)
{
    Overrides overrides = { 0 };
    Following following = { 0 };
    const GOptionEntry *options =
        OPTIONS(FOLLOWING_OPTIONS(following), SET_OPTION(overrides), OVERRIDE_OPTIONS(overrides));
    if (!cli_read(cli, options, 1, 1, error) || !check_waiting(&following, error))
        return false;
    g_autoptr(Submission) submission = submission_read(cli->args[0], &overrides, error);
    g_autoptr(Spec) spec = submission ? load_spec(submission, &following, error) : NULL;
    if (!spec || !cli_connect(cli, error))
        return false;
    int64_t id = upload_pack_and_submit(cli->link, spec, submission, following.cancel_on_exit, error);
    return id && acknowledge(cli, id, spec->name, &following, error);
}

bool command_rerun(Cli *cli, GError **error)
{
    Following following = { 0 };
    if (!cli_read(cli, OPTIONS(FOLLOWING_OPTIONS(following)), 1, 1, error) ||
        !check_waiting(&following, error) || !cli_connect(cli, error))
        return false;
    g_autoptr(Report) report = fetch_report(cli->link, cli->args[0], false, error);
    g_autoptr(Submission) submission = report ? submission_fetch(cli->link, report->job, error) : NULL;
    if (!submission)
        return false;
    submission->run = 0;
    submission->rerun_of = report->job;
    submission->seed = report->seed;
    g_autoptr(Spec) spec = load_spec(submission, &following, error);
    if (!spec)
        return false;
    EACH(const Variant, variant, spec->variants)
        if (variant->in_place)
            cli_say("warning: %s is used in place, so it is measured as it is now", variant->path);
    int64_t id = upload_submit(NULL, cli->link, submission, following.cancel_on_exit, error);
    return id && acknowledge(cli, id, spec->name, &following, error);
}
