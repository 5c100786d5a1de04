#include "daemon/executors/lease_record.h"

#include <fcntl.h>

#include "daemon/executors/folder.h"
#include "daemon/store/leases.h"
#include "schema/secrets/withhold.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

enum { SHOWN_OUTPUT_BYTES = 4096, SHOWN_LINE_CHARACTERS = 200 };

/* Only jobs on this host have leases, so their folders may be read on the loop. */
static Secrets *gather_secrets(const Config *config, const LeasePlan *plan)
{
    Secrets *secrets = plan->job ? folder_secrets(config, plan->job) : secrets_new();
    g_auto(GStrv) env = g_get_environ();
    /* A command is searched as a variable's value is. */
    for (LeaseMoment moment = 0; moment < LEASE_MOMENTS; moment++)
        if (lease_plan_command(plan, moment))
            env = g_environ_setenv(env, lease_moment_names[moment], lease_plan_command(plan, moment), true);
    withhold_gather(secrets, NULL, env);
    return secrets;
}

static void mask(const Secrets *secrets, char **text)
{
    g_autofree char *plain = *text;
    *text = secrets_mask(secrets, plain);
}

/* From the start of a line, if one starts there. */
static void keep_end(char **text)
{
    size_t size = *text ? strlen(g_strchomp(*text)) : 0;
    if (size <= SHOWN_OUTPUT_BYTES)
        return;
    const char *cut = *text + size - SHOWN_OUTPUT_BYTES, *line = strchr(cut, '\n');
    set_text(text, line ? line + 1 : g_utf8_find_next_char(cut, NULL));
}

void lease_record_plan(const QueueContext *context, const LeasePlan *plan)
{
    if (!plan->job)
        return;
    g_autoptr(Secrets) secrets = gather_secrets(context->config, plan);
    g_autoptr(LeasePlan) masked = lease_plan_copy(plan);
    g_autoptr(GError) error = NULL;
    mask(secrets, &masked->before);
    mask(secrets, &masked->after);
    if (!leases_store_plan(context->store, masked, &error))
        daemon_log("%s", error->message);
}

char *lease_record_describe(LeaseMoment moment, const CommandRun *run)
{
    const char *output = run->outcome == COMMAND_FAILED && run->output ? run->output : "";
    const char *newline = strrchr(output, '\n'), *line = newline ? newline + 1 : output;
    g_autofree char *shown = g_utf8_substring(line, 0, MIN(g_utf8_strlen(line, -1), SHOWN_LINE_CHARACTERS));
    return g_strdup_printf("the command %s the lease %s%s%s", lease_moment_names[moment], run->detail,
                           *shown ? ": " : "", shown);
}

static void append_to_log(const Config *config, int64_t job, LeaseMoment moment, const CommandRun *run)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "== %s the lease: %s\n", lease_moment_names[moment], run->command);
    if (run->output && *run->output)
        g_string_append_printf(text, "%s\n", run->output);
    g_string_append_printf(text, "== it %s", run->detail);
    g_autofree char *duration = run->duration_ns == NO_INT ? NULL : text_duration((double)run->duration_ns);
    if (duration)
        g_string_append_printf(text, " (%s)", duration);
    g_string_append_c(text, '\n');
    g_autofree char *dir = config_job_dir(config, job);
    g_autofree char *path = g_build_filename(dir, JOB_LOG, NULL);
    g_auto(Fd) log = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log >= 0)
        fs_write_all(log, text->str, text->len);
}

void lease_record_run(const QueueContext *context, const LeasePlan *plan, LeaseMoment moment, CommandRun *run)
{
    g_autoptr(Secrets) secrets = gather_secrets(context->config, plan);
    mask(secrets, &run->command);
    mask(secrets, &run->output);
    keep_end(&run->output);
    g_autofree char *summary = lease_record_describe(moment, run);
    if (run->outcome != COMMAND_PASSED || !context->config->quiet)
        daemon_log("%s on %s: %s", plan->holder, plan->device, summary);
    if (plan->job)
        append_to_log(context->config, plan->job, moment, run);
    g_autoptr(GError) error = NULL;
    if (!leases_store_run(context->store, plan, moment, run, summary, &error))
        daemon_log("%s", error->message);
}
