/* matrixctl schedule. */
#include "schema/schedule.h"

#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/adoption.h"
#include "client/lib/follow.h"
#include "client/lib/submission.h"
#include "client/render/rows.h"
#include "schema/spec/cron.h"
#include "schema/util/text.h"

/* NULL for a NULL `submission`. */
static Spec *load_scheduled(const Submission *submission, const char *path, GError **error)
{
    g_autoptr(Spec) spec = submission ? spec_load(submission, error) : NULL;
    if (spec && !spec->schedule.cron)
        return fail_null(error, ERROR_INPUT,
                         "%s has no \"schedule\": add a line such as schedule: {cron: \"0 2 * * *\"}", path);
    return g_steal_pointer(&spec);
}

static char *describe_followed(const FollowedSpec *follows)
{
    g_autofree char *ref = followed_spec_ref(follows);
    return g_strdup_printf("%s on %s", follows->path, ref);
}

static bool install(Link *link, const Upload *upload, Submission *submission, const Spec *spec,
                    GError **error)
{
    EACH(const Variant, variant, spec->variants)
        if (link_is_remote(link) && sources_local_folder(variant))
            return fail(error, ERROR_INPUT,
                        "each run reads %s, and the daemon is on another host\nhint: give the source as a "
                        "URL, or add the schedule there",
                        sources_local_folder(variant));
    if (!upload_send_files(upload, link, error))
        return false;
    g_ptr_array_set_size(submission->pins, 0);
    g_ptr_array_set_size(submission->members, 0);
    json_t *request = submission_to_json(submission);
    json_set_text(request, "op", "schedule");
    g_autoptr(json_t) reply = link_ask(link, request, error);
    if (!reply)
        return false;
    EACH(const Variant, variant, spec->variants) {
        const char *local = sources_local_folder(variant);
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

/* Its refs are pinned now, so that a wrong one is not found at two in the morning. */
static bool add(Cli *cli, GError **error)
{
    Overrides overrides = { 0 };
    if (!cli_read(cli, OPTIONS(SET_OPTION(overrides), OVERRIDE_OPTIONS(overrides)), 1, 1, error))
        return false;
    g_autoptr(Submission) submission = submission_read(cli->args[0], &overrides, error);
    g_autoptr(Spec) spec = load_scheduled(submission, cli->args[0], error);
    if (!spec || !cli_connect(cli, error))
        return false;
    g_autoptr(GError) why = NULL;
    g_autoptr(Upload) upload = NULL;
    g_autoptr(CommittedSpec) committed =
        adoption_try(cli->link, submission, spec, cli->args[0], &upload, &why);
    if (committed) {
        if (!install(cli->link, upload, committed->submission, committed->spec, error))
            return false;
        g_autofree char *followed = describe_followed(committed->submission->follows);
        cli_say("it follows %s: each run reads the spec and its files from the commit that it measures",
                followed);
        return true;
    }
    upload = upload_pack(cli->link, spec, submission, NULL, error);
    if (!upload || !install(cli->link, upload, submission, spec, error))
        return false;
    cli_say("it keeps a copy of the spec and its files, until it is added again: %s", why->message);
    return true;
}

static char *show_spec(const void *schedule)
{
    const FollowedSpec *follows = ((const ListedSchedule *)schedule)->follows;
    return follows ? describe_followed(follows) : g_strdup("a copy");
}

static char *show_last(const void *schedule)
{
    const GPtrArray *runs = ((const ListedSchedule *)schedule)->runs;
    if (runs->len == 0)
        return NULL;
    const ListedRun *run = runs->pdata[0];
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s", run->time,
                    run->outcome == RUN_OPEN ? "running" : run_outcome_names[run->outcome]);
    if (run->job)
        g_string_append_printf(text, " (job %" PRId64 ")", run->job);
    if (run->detail)
        g_string_append_printf(text, ": %s", run->detail);
    return g_string_free(text, false);
}

static bool list(Cli *cli, GError **error)
{
    static const ColumnStyle styles[] = { { "last", .show = show_last },
                                          { "spec", .show = show_spec },
                                          { 0 } };
    if (!cli_read(cli, NULL, 0, 0, error) || !cli_connect(cli, error))
        return false;
    g_autoptr(json_t) reply = link_ask(cli->link, json_pack("{ss}", "op", "schedules"), error);
    if (!reply)
        return false;
    const json_t *schedules = json_object_get(reply, "schedules");
    rows_print(cli->format, &(RowLayout){ listed_schedule_type, "name,cron,timezone,next,last,spec", styles },
               schedules);
    if (json_array_size(schedules) == 0)
        cli_say("no schedules: add one with `matrixctl schedule add SPEC`");
    return true;
}

static bool remove_one(Cli *cli, GError **error)
{
    if (!cli_read(cli, NULL, 1, 1, error) || !cli_connect(cli, error))
        return false;
    return link_tell(cli->link, json_pack("{ss ss}", "op", "unschedule", "name", cli->args[0]), error);
}

static bool next(Cli *cli, GError **error)
{
    Overrides overrides = { 0 };
    const char *from = NULL, *count = NULL;
    int64_t at = time(NULL), left = 5;
    const GOptionEntry *options =
        OPTIONS(TEXT_OPTION("from", &from, "After this date or UTC time, instead of now", "TIME"),
                TEXT_OPTION("count", &count, "Print this many (5)", "N"), SET_OPTION(overrides));
    if (!cli_read(cli, options, 1, 1, error) || !cli_read_number("count", count, 1, &left, error) ||
        !cli_read_time("from", from, &at, error))
        return false;
    g_autoptr(Submission) submission = submission_read(cli->args[0], &overrides, error);
    g_autoptr(Spec) spec = load_scheduled(submission, cli->args[0], error);
    g_autoptr(Cron) cron = spec ? cron_parse(spec->schedule.cron, spec->schedule.timezone, error) : NULL;
    if (!cron)
        return false;
    g_autoptr(json_t) times = json_array();
    for (at = cron_next(cron, at); at && left > 0; at = cron_next(cron, at), left--) {
        g_autofree char *text = text_time(at);
        if (cli->format == FORMAT_JSON)
            json_array_append_new(times, json_text(text));
        else
            puts(text);
    }
    if (cli->format == FORMAT_JSON)
        cli_print_json(stdout, times, cli->format);
    return true;
}

static bool run(Cli *cli, GError **error)
{
    Viewing viewing = { 0 };
    gboolean wait = false;
    const GOptionEntry *options =
        OPTIONS(FLAG_OPTION("wait", 'w', &wait, "Wait until the run has ended, and print its report"),
                VIEWING_OPTIONS(viewing));
    if (!cli_read(cli, options, 1, 1, error) || !cli_connect(cli, error))
        return false;
    g_autofree char *job = NULL;
    json_t *request = json_pack("{ss ss}", "op", "trigger", "name", cli->args[0]);
    for (;;) {
        g_autoptr(ScheduledRun) state =
            link_ask_record(cli->link, request, "run", scheduled_run_type(), error);
        if (!state)
            return false;
        if (state->outcome == RUN_SKIPPED)
            cli_say("the run was skipped: %s", state->detail);
        if (wait && !job && state->job) {
            job = g_strdup_printf("%" PRId64, state->job);
            follow_progress(cli->link, job, false, NULL);
        }
        if (!wait || state->outcome != RUN_OPEN)
            return !job || follow_report(cli, job, &viewing, error);
        g_usleep(50000);
        request = json_pack("{ss sI}", "op", "run", "run", (json_int_t)state->run);
    }
}

static const Command subcommands[] = {
    { "schedule add", "SPEC", "Run a spec at the times that it names; replaces a schedule of that name",
      add },
    { "schedule list", "", "Show the schedules, and how each one's last run ended", list },
    { "schedule remove", "NAME", "Remove a schedule; its jobs stay", remove_one },
    { "schedule next", "SPEC", "Print when a spec would run, in UTC", next },
    { "schedule run", "NAME", "Start a schedule's run now", run },
};

bool command_schedule(Cli *cli, GError **error)
{
    char **word = cli_skip_common_options(cli->args + 1);
    /* No number of arguments suits this, so it gives the help or the usage. */
    if (!*word || **word == '-')
        return cli_read(cli, NULL, 1, 0, error);
    const char *names[G_N_ELEMENTS(subcommands) + 1] = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++)
        names[i] = subcommands[i].name + strlen("schedule ");
    int index = cli_choose(NULL, "subcommand", *word, names, error);
    if (index < 0)
        return false;
    g_free(*word);
    memmove(word, word + 1, (g_strv_length(word + 1) + 1) * sizeof *word);
    cli->command = &subcommands[index];
    return cli->command->run(cli, error);
}
