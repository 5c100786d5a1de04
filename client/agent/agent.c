#include "client/agent/agent.h"

#include <fcntl.h>
#include <inttypes.h>

#include "client/agent/fingerprint.h"
#include "client/lib/bisect.h"
#include "client/lib/follow.h"
#include "client/render/report.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

/* A fetch that never ends would keep every later run from starting. */
enum { LAUNCH_LIMIT_S = 3600 };
#define NOTIFY_LIMIT "10m"

typedef struct {
    Link *link;
    int64_t run;
    const char *schedule, *notify;
    Spec *spec;
} Agent;

static json_t *end_run(const Agent *agent, const char *outcome, const char *detail, GError **error)
{
    return link_ask(agent->link,
                    json_pack("{ss sI ss so}", "op", "end_run", "run", (json_int_t)agent->run, "outcome",
                              outcome, "detail", json_text(detail)),
                    error);
}

/* Leaves `*job` 0 if there is nothing new to measure. */
static bool launch(const Agent *agent, Submission *submission, const char *previous, int64_t *job,
                   GError **error)
{
    alarm(LAUNCH_LIMIT_S);
    g_autoptr(Upload) upload = upload_pack(agent->link, agent->spec, submission, agent->schedule, error);
    g_autofree char *fingerprint = upload ? fingerprint_take(agent->link, upload, submission, error) : NULL;
    bool unchanged = fingerprint && streq(fingerprint, previous) && !agent->spec->schedule.always;
    set_text(&submission->fingerprint, fingerprint);
    *job = fingerprint && !unchanged ? upload_submit(upload, agent->link, submission, false, error) : 0;
    alarm(0);
    return unchanged || *job;
}

/* The jobs that a report is about: a sweep's members, or itself. */
static json_t *jobs_of(json_t *report)
{
    return json_object_get(report, "jobs") ? json_incref(json_object_get(report, "jobs"))
                                           : json_pack("[O]", report);
}

static bool measured_nothing(const json_t *report)
{
    const json_t *summary = json_object_get(report, "summary");
    int64_t cases = json_get_int(summary, "cases");
    return !streq(json_get_text(report, "state"), "done") ||
           (cases && cases == json_get_int(summary, "skipped") + json_get_int(summary, "missing") +
                                  json_get_int(summary, "error")) ||
           streq(json_text_at(json_object_get(report, "reasons"), 0), "nothing was checked or timed");
}

static const char *outcome_of(json_t *report, char **detail)
{
    g_autoptr(json_t) jobs = jobs_of(report);
    const char *gate = json_get_text(report, "gate"),
               *reason = json_text_at(json_object_get(report, "reasons"), 0);
    json_t *job;
    size_t index;
    json_array_foreach(jobs, index, job) {
        if (!measured_nothing(job))
            continue;
        *detail = g_strdup_printf("job %" PRId64 " measured nothing: %s", json_get_int(job, "job"),
                                  json_get_text_or(json_object_get(job, "error"), "message",
                                                   reason ? reason : json_get_text(job, "state")));
        return "failure";
    }
    *detail = g_strdup(reason);
    return streq(gate, "pass") ? "pass" : streq(gate, "fail") ? "regression" : "incomplete";
}

/* A bisection that cannot be done is no reason to keep quiet about the regression. */
static bool bisect_failures(const Agent *agent, json_t *report, GError **error)
{
    g_autoptr(json_t) jobs = jobs_of(report);
    json_t *job;
    size_t index;
    json_array_foreach(jobs, index, job) {
        if (!streq(json_get_text(job, "gate"), "fail") || json_object_get(job, "bisect"))
            continue;
        g_autofree char *id = g_strdup_printf("%" PRId64, json_get_int(job, "job"));
        g_autoptr(GError) problem = NULL;
        json_decref(bisect_job(agent->link, id, NULL, &problem));
        if (g_error_matches(problem, MATRIX_ERROR, ERROR_NO_DAEMON))
            return fail(error, ERROR_NO_DAEMON, "%s", problem->message);
        if (problem)
            json_decref(link_ask(agent->link,
                                 json_pack("{ss ss s{sn so}}", "op", "annotate", "job", id, "bisect",
                                           "revision", "error", json_text(problem->message)),
                                 NULL));
    }
    return true;
}

static char *save_report(const char *dir, const char *name, const json_t *report, Format format,
                         GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    FILE *out = fopen(path, "we");
    if (out)
        render_report(out, report, &(ReportStyle){ .format = format });
    return (out && fclose(out) == 0) || fail_errno(error, "write", path) ? g_steal_pointer(&path) : NULL;
}

static bool notify(const Agent *agent, const json_t *report, const char *outcome, GError **error)
{
    if (!agent->notify || streq(outcome, "pass"))
        return true;
    g_autoptr(TempDir) dir = temp_dir_new(error);
    g_autofree char *json = dir ? save_report(dir, "report.json", report, FORMAT_JSON, error) : NULL;
    g_autofree char *markdown = json ? save_report(dir, "report.md", report, FORMAT_MARKDOWN, error) : NULL;
    g_autofree char *job = g_strdup_printf("%" PRId64, json_get_int(report, "job"));
    if (!markdown || (!freopen(markdown, "r", stdin) && !fail_errno(error, "read", markdown)))
        return false;
    const char *variables[][2] = { { "MATRIX_EVENT", outcome },
                                   { "MATRIX_JOB", job },
                                   { "MATRIX_NAME", agent->schedule },
                                   { "MATRIX_REPORT", json } };
    g_auto(GStrv) env = g_get_environ();
    const char *name;
    json_t *value;
    json_object_foreach(agent->spec ? agent->spec->vars : NULL, name, value)
        if (!json_object_get(agent->spec->sweep, name))
            env = g_environ_setenv(env, name, json_string_value(value), true);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        env = g_environ_setenv(env, variables[i][0], variables[i][1], true);
    int status;
    /* What it prints goes to the daemon's log by way of a file, to be masked. */
    g_autofree char *script = g_strconcat("exec >output 2>&1\n", agent->notify, NULL);
    if (!g_spawn_sync(dir, (char *[]){ "timeout", NOTIFY_LIMIT, "sh", "-ec", script, NULL }, env,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_CLOEXEC_PIPES, NULL, NULL,
                      NULL, NULL, &status, error))
        return false;
    g_autofree char *output_path = g_build_filename(dir, "output", NULL);
    g_autofree char *output = fs_read_trimmed(output_path);
    if (output && *output)
        cli_say("%s", output);
    g_autofree char *how = text_wait_status(status);
    return status == 0 || fail(error, ERROR_FAILED, "the notify command %s", how);
}

/* The run ends last, so that one whose agent is stopped on the way still gets its notification. */
static bool see_through(const Agent *agent, int64_t id, GError **error)
{
    g_autofree char *job = g_strdup_printf("%" PRId64, id);
    g_autoptr(json_t) ended = link_ask(agent->link, json_pack("{ss ss}", "op", "wait", "job", job), error);
    g_autoptr(json_t) first = ended ? follow_fetch_report(agent->link, job, false, error) : NULL;
    if (!first || (agent->spec && agent->spec->schedule.bisect && !bisect_failures(agent, first, error)))
        return false;
    g_autoptr(json_t) report = follow_fetch_report(agent->link, job, false, error);
    if (!report)
        return false;
    g_autofree char *detail = NULL;
    g_autoptr(GError) problem = NULL;
    const char *outcome = outcome_of(report, &detail);
    if (!notify(agent, report, outcome, &problem))
        cli_say("%s: %s", agent->schedule, problem->message);
    g_autofree char *whole = problem ? g_strjoin("; ", problem->message, detail, NULL) : g_strdup(detail);
    g_autoptr(json_t) reply = end_run(agent, outcome, whole, error);
    return reply != NULL;
}

bool agent_carry_out(Cli *cli, GError **error)
{
    g_autoptr(json_t) request = json_pack("{ss sb}", "op", "run", "secrets", true);
    bool parsed = cli_parse(cli, NULL, 1, 1, error) && cli_set_number(request, "run", cli->args[0], 1, error);
    g_autoptr(Link) link = parsed ? link_open(cli->socket, error) : NULL;
    g_autoptr(json_t) reply = link ? link_ask(link, json_incref(request), error) : NULL;
    if (!reply)
        return false;
    const json_t *run = json_object_get(reply, "run");
    g_autoptr(Submission) submission = submission_from_json(json_object_get(run, "submission"), NULL);
    g_autoptr(GError) problem = NULL;
    if (submission)
        submission->run = json_get_int(run, "run");
    cli_note_secrets(submission);
    if (json_get_text(reply, "problem"))
        fail(&problem, ERROR_FAILED, "%s", json_get_text(reply, "problem"));
    g_autoptr(Spec) spec = submission && !problem ? spec_load(submission, &problem) : NULL;
    const Agent agent = { link, json_get_int(run, "run"), json_get_text(run, "schedule"),
                          spec && spec->schedule.notify ? spec->schedule.notify
                                                        : json_get_text(reply, "notify"),
                          spec };
    int64_t job = json_get_int(run, "job");
    if (!job && spec)
        launch(&agent, submission, json_get_text(run, "previous"), &job, &problem);
    if (job)
        return see_through(&agent, job, error);
    g_autoptr(json_t) ended = problem ? end_run(&agent, "failure", problem->message, error)
                                      : end_run(&agent, "skipped",
                                                spec ? "neither the commits nor the environment had changed"
                                                     : "the schedule was removed",
                                                error);
    job = json_get_int(json_object_get(ended, "run"), "job");
    return ended && (!job || see_through(&agent, job, error));
}
