/* matrixctl schedule. */
#include <inttypes.h>

#include "client/agent/agent.h"
#include "client/commands/commands.h"
#include "client/lib/follow.h"
#include "client/lib/submission.h"
#include "client/render/rows.h"
#include "schema/spec/cron.h"
#include "schema/util/text.h"

static Spec *read_scheduled(const char *path, const Overrides *overrides, Submission **submission,
                            GError **error)
{
    *submission = submission_read(path, overrides, error);
    g_autoptr(Spec) spec = *submission ? spec_load(*submission, error) : NULL;
    if (spec && !spec->schedule.cron)
        return fail_null(error, ERROR_INPUT,
                         "%s has no \"schedule\": add a line such as schedule: {cron: \"0 2 * * *\"}", path);
    return g_steal_pointer(&spec);
}

static bool add(Cli *cli, GError **error)
{
    g_auto(Overrides) overrides;
    overrides_init(&overrides);
    if (!cli_parse(cli, (const GOptionEntry *[]){ overrides.set_entries, overrides.entries, NULL }, 1, 1,
                   error))
        return false;
    g_autoptr(Submission) submission = NULL;
    g_autoptr(Spec) spec = read_scheduled(cli->args[0], &overrides, &submission, error);
    g_autoptr(Link) link = spec ? link_open(cli->socket, error) : NULL;
    /* A ref that is wrong should be found now, and not at two in the morning. */
    g_autoptr(Upload) upload = link ? upload_pack(link, spec, submission, NULL, error) : NULL;
    if (!upload || !upload_send_files(upload, link, error))
        return false;
    g_ptr_array_set_size(submission->pins, 0);
    g_ptr_array_set_size(submission->members, 0);
    json_t *request = submission_to_json(submission);
    json_set_text(request, "op", "schedule");
    g_autoptr(json_t) reply = link_ask(link, request, error);
    if (!reply)
        return false;
    EACH(const Variant, variant, spec->variants) {
        const char *local = variant->path                                             ? variant->path
                            : variant->source && !spec_source_is_url(variant->source) ? variant->source
                                                                                      : NULL;
        if (local) {
            cli_say("warning: nothing will update %s, which is a local source: give a URL to follow a branch",
                    local);
            break;
        }
    }
    g_autoptr(Cron) cron = cron_parse(spec->schedule.cron, spec->schedule.timezone, NULL);
    g_autofree char *next = text_time(cron_next(cron, time(NULL)));
    cli_say("%s %s: its next run is at %s", json_get_bool(reply, "replaced") ? "replaced" : "added",
            spec->name, next);
    return true;
}

static char *show_last(const json_t *schedule)
{
    const json_t *run = json_array_get(json_object_get(schedule, "runs"), 0);
    if (!run)
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s", json_get_text(run, "time"), json_get_text_or(run, "outcome", "running"));
    if (json_get_int(run, "job"))
        g_string_append_printf(text, " (job %" PRId64 ")", json_get_int(run, "job"));
    if (json_get_text(run, "detail"))
        g_string_append_printf(text, ": %s", json_get_text(run, "detail"));
    return g_string_free(text, false);
}

static bool list(Cli *cli, GError **error)
{
    static const Column columns[] = { { .key = "name" },
                                      { .key = "cron" },
                                      { .key = "timezone" },
                                      { .key = "next" },
                                      { .key = "last", .show = show_last },
                                      { 0 } };
    g_autoptr(Link) link = cli_parse(cli, NULL, 0, 0, error) ? link_open(cli->socket, error) : NULL;
    g_autoptr(json_t) reply = link ? link_ask(link, json_pack("{ss}", "op", "schedules"), error) : NULL;
    if (reply && rows_print(stdout, cli->format, columns, json_object_get(reply, "schedules")) == 0)
        cli_say("no schedules: add one with `matrixctl schedule add SPEC`");
    return reply != NULL;
}

static bool remove_one(Cli *cli, GError **error)
{
    g_autoptr(Link) link = cli_parse(cli, NULL, 1, 1, error) ? link_open(cli->socket, error) : NULL;
    g_autoptr(json_t) reply =
        link ? link_ask(link, json_pack("{ss ss}", "op", "unschedule", "name", cli->args[0]), error) : NULL;
    return reply != NULL;
}

static bool next(Cli *cli, GError **error)
{
    g_auto(Overrides) overrides;
    overrides_init(&overrides);
    g_autofree char *from = NULL;
    g_autofree char *count = NULL;
    const GOptionEntry own[] = { TEXT_OPTION("from", &from, "After this date or UTC time, instead of now",
                                             "TIME"),
                                 TEXT_OPTION("count", &count, "Print this many (5)", "N"),
                                 { 0 } };
    g_autoptr(json_t) numbers = json_pack("{si sI}", "count", 5, "from", (json_int_t)time(NULL));
    if (!cli_parse(cli, (const GOptionEntry *[]){ own, overrides.set_entries, NULL }, 1, 1, error) ||
        !cli_set_number(numbers, "count", count, 1, error) || !cli_set_time(numbers, "from", from, error))
        return false;
    g_autoptr(Submission) submission = NULL;
    g_autoptr(Spec) spec = read_scheduled(cli->args[0], &overrides, &submission, error);
    g_autoptr(Cron) cron = spec ? cron_parse(spec->schedule.cron, spec->schedule.timezone, error) : NULL;
    g_autoptr(json_t) times = json_array();
    for (int64_t left = json_get_int(numbers, "count"), at = json_get_int(numbers, "from");
         cron && left-- && (at = cron_next(cron, at));) {
        g_autofree char *text = text_time(at);
        if (cli->format == FORMAT_JSON)
            json_array_append_new(times, json_text(text));
        else
            puts(text);
    }
    if (cron && cli->format == FORMAT_JSON)
        cli_print_json(stdout, times, cli->format);
    return cron != NULL;
}

static bool run(Cli *cli, GError **error)
{
    g_auto(Viewing) viewing;
    viewing_init(&viewing);
    gboolean wait = false;
    const GOptionEntry own[] = {
        FLAG_OPTION("wait", 'w', &wait, "Wait until the run has ended, and print its report"), { 0 }
    };
    g_autoptr(Link) link = cli_parse(cli, (const GOptionEntry *[]){ own, viewing.entries, NULL }, 1, 1, error)
                               ? link_open(cli->socket, error)
                               : NULL;
    g_autoptr(json_t) reply =
        link ? link_ask(link, json_pack("{ss ss}", "op", "trigger", "name", cli->args[0]), error) : NULL;
    g_autofree char *job = NULL;
    for (const json_t *state; (state = json_object_get(reply, "run"));) {
        if (streq(json_get_text(state, "outcome"), "skipped"))
            cli_say("the run was skipped: %s", json_get_text(state, "detail"));
        if (wait && !job && json_get_int(state, "job")) {
            job = g_strdup_printf("%" PRId64, json_get_int(state, "job"));
            json_decref(follow_progress(link, job, false, NULL));
        }
        if (!wait || json_get_text(state, "outcome"))
            return !job || follow_report(cli, link, job, &viewing, error);
        g_usleep(50000);
        json_t *request = json_pack("{ss sO}", "op", "run", "run", json_object_get(state, "run"));
        json_decref(reply);
        reply = link_ask(link, request, error);
    }
    return false;
}

static const Command subcommands[] = {
    { "schedule add", "SPEC", "Run a spec at the times that it names; replaces a schedule of that name",
      add },
    { "schedule list", "", "Show the schedules, and how each one's last run ended", list },
    { "schedule remove", "NAME", "Remove a schedule; its jobs stay", remove_one },
    { "schedule next", "SPEC", "Print when a spec would run, in UTC", next },
    { "schedule run", "NAME", "Start a schedule's run now", run },
    { "schedule carry-out", "RUN", "What matrixd starts for each run", agent_carry_out },
};

bool command_schedule(Cli *cli, GError **error)
{
    const char *names[G_N_ELEMENTS(subcommands)] = { 0 };
    guint at = 1;
    while (cli->args[at] && cli->args[at + 1] &&
           (g_str_has_prefix(cli->args[at], "--socket") || g_str_has_prefix(cli->args[at], "--format")))
        at += strchr(cli->args[at], '=') ? 1 : 2;
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++) {
        const char *name = strchr(subcommands[i].name, ' ') + 1;
        names[i] = subcommands[i].run == agent_carry_out ? NULL : name;
        if (!streq(cli->args[at], name))
            continue;
        g_free(cli->args[at]);
        memmove(cli->args + at, cli->args + at + 1,
                (g_strv_length(cli->args + at + 1) + 1) * sizeof *cli->args);
        cli->command = &subcommands[i];
        return subcommands[i].run(cli, error);
    }
    if (!cli->args[at] || *cli->args[at] == '-')
        return cli_parse(cli, NULL, 1, 0, error);
    g_autofree char *message = text_unknown("subcommand", cli->args[at], names);
    return fail(error, ERROR_INPUT, "%s", message);
}
