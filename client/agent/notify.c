#include "client/agent/notify.h"

#include <inttypes.h>

#include "client/lib/artifacts.h"
#include "client/lib/cli.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

#define NOTIFY_LIMIT "10m"

static GStrv environment_of(const Notifier *notifier)
{
    const Spec *spec = notifier->spec;
    GStrv env = g_strdupv(notifier->env);
    const char *name;
    json_t *value;
    json_object_foreach(spec ? spec->vars : NULL, name, value)
        if (!json_object_get(spec->sweep, name))
            env = g_environ_setenv(env, name, json_string_value(value), true);
    return env;
}

bool notify_run(Link *link, const Notifier *notifier, const ScheduledRun *run, RunOutcome outcome,
                GError **error)
{
    g_autofree char *job = g_strdup_printf("%" PRId64, run->job);
    g_autoptr(TempDir) dir = temp_dir_new(error);
    if (!dir || !artifacts_save_report(link, job, dir, error))
        return false;
    g_autofree char *report = g_build_filename(dir, "report.json", NULL);
    g_auto(GStrv) env = environment_of(notifier);
    env = g_environ_setenv(env, "MATRIX_EVENT", run_outcome_names[outcome], true);
    env = g_environ_setenv(env, "MATRIX_JOB", job, true);
    env = g_environ_setenv(env, "MATRIX_NAME", run->schedule, true);
    env = g_environ_setenv(env, "MATRIX_REPORT", report, true);
    int status;
    /* What it prints goes to the daemon's log by way of a file, to be masked. */
    g_autofree char *script = g_strconcat("exec <report.md >output 2>&1\n", notifier->command, NULL);
    if (!g_spawn_sync(dir, (char *[]){ "timeout", NOTIFY_LIMIT, "sh", "-ec", script, NULL }, env,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_CLOEXEC_PIPES, NULL, NULL, NULL, NULL, &status, error))
        return false;
    g_autofree char *output_path = g_build_filename(dir, "output", NULL);
    g_autofree char *output = fs_read_trimmed(output_path);
    if (output && *output)
        cli_say("%s", output);
    g_autofree char *how = text_wait_status(status);
    return status == 0 || fail(error, ERROR_FAILED, "the notify command %s", how);
}
