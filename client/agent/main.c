/* matrix-agent: carries out one run of a schedule, as an ordinary client of the daemon that starts it.
 *
 * It submits the run's job unless the run has one, waits, bisects, notifies, and ends the run. The run ends
 * last, so that if an agent is stopped on the way, the next one still sends the notification. */
#include <inttypes.h>
#include <locale.h>

#include "client/agent/fingerprint.h"
#include "client/agent/following.h"
#include "client/agent/notify.h"
#include "client/lib/bisect.h"
#include "client/lib/cli.h"
#include "client/lib/fetch.h"

/* A fetch that never ends would keep every later run from starting. */
enum { LAUNCH_LIMIT_S = 3600 };

typedef struct {
    Link *link;
    ScheduledRun *run;
    const char *notify; /* the daemon's own command */
    GStrv job_env;      /* the daemon's variables that a job inherits */
    Spec *added;        /* NULL if the schedule is gone, or no longer valid */
    /* A schedule that follows its spec has one of these, unless no run has yet read it. */
    CommittedSpec *committed;
    Spec *recalled;
} Agent;

static void agent_clear(Agent *agent)
{
    g_strfreev(agent->job_env);
    spec_free(agent->added);
    committed_spec_free(agent->committed);
    spec_free(agent->recalled);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Agent, agent_clear)

/* The latest that could be read; or NULL. */
static const Spec *spec_of(const Agent *agent)
{
    if (agent->committed)
        return agent->committed->spec;
    return agent->recalled ? agent->recalled : agent->added;
}

/* What a commit wrote never runs with more of the daemon's variables than its build has. */
static Notifier choose_notifier(const Agent *agent)
{
    const Spec *spec = spec_of(agent);
    if (!spec || !spec->schedule.notify)
        return (Notifier){ agent->notify, agent->added, environ };
    if (agent->added && streq(spec->schedule.notify, agent->added->schedule.notify))
        return (Notifier){ spec->schedule.notify, agent->added, environ };
    return (Notifier){ spec->schedule.notify, spec, agent->job_env };
}

/* A failure gets a job if it has none, and then so does `agent->run`. */
static bool end_run(const Agent *agent, RunOutcome outcome, const char *detail, GError **error)
{
    /* The daemon knows only the secrets of the spec as it was added. */
    g_autofree char *masked = secrets_mask(cli_secrets(), detail);
    json_t *request = json_pack("{ss sI ss so}", "op", "end_run", "run", (json_int_t)agent->run->run,
                                "outcome", run_outcome_names[outcome], "detail", json_text(masked));
    g_autoptr(ScheduledRun) ended = link_ask_record(agent->link, request, "run", scheduled_run_type(), error);
    if (ended)
        agent->run->job = ended->job;
    return ended != NULL;
}

/* Gives the run its job, unless there is nothing new to measure. */
static bool launch(Agent *agent, GError **error)
{
    ScheduledRun *run = agent->run;
    if (run->submission->follows) {
        agent->committed = following_read(agent->link, run, agent->added, error);
        if (!agent->committed)
            return false;
    }
    Submission *submission = agent->committed ? agent->committed->submission : run->submission;
    g_autoptr(Upload) upload =
        agent->committed ? upload_pack_committed(agent->link, agent->committed, run->schedule, error)
                         : upload_pack(agent->link, agent->added, submission, run->schedule, error);
    g_autofree char *fingerprint =
        upload ? fingerprint_take(agent->link, upload, submission, agent->job_env, error) : NULL;
    if (!fingerprint)
        return false;
    if (streq(fingerprint, run->previous) && !spec_of(agent)->schedule.always)
        return true;
    set_text(&submission->fingerprint, fingerprint);
    run->job = upload_submit(upload, agent->link, submission, false, error);
    return run->job != 0;
}

/* A bisection that cannot be done is no reason to keep quiet about the regression. */
static bool bisect_failures(Link *link, const Report *report, GError **error)
{
    EACH(const Report, member, report->jobs)
        if (!bisect_failures(link, member, error))
            return false;
    if (report->jobs->len || report->gate != GATE_FAIL || report->bisect)
        return true;
    g_autofree char *job = g_strdup_printf("%" PRId64, report->job);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Bisection) result = bisect_job(link, job, NULL, &problem);
    if (result)
        return true;
    if (g_error_matches(problem, MATRIX_ERROR, ERROR_NO_DAEMON))
        return fail(error, ERROR_NO_DAEMON, "%s", problem->message);
    result = bisection_new();
    result->error = g_strdup(problem->message);
    bisect_annotate(link, report->job, result);
    return true;
}

static bool see_through(const Agent *agent, GError **error)
{
    g_autofree char *job = g_strdup_printf("%" PRId64, agent->run->job);
    if (!link_tell(agent->link, json_pack("{ss ss}", "op", "wait", "job", job), error))
        return false;
    if (spec_of(agent) && spec_of(agent)->schedule.bisect) {
        g_autoptr(Report) report = fetch_report(agent->link, job, false, error);
        if (!report || !bisect_failures(agent->link, report, error))
            return false;
    }
    g_autoptr(RunEnding) ending = link_ask_record(
        agent->link, json_pack("{ss ss}", "op", "outcome", "job", job), "ending", run_ending_type(), error);
    if (!ending)
        return false;
    g_autoptr(GError) problem = NULL;
    const Notifier notifier = choose_notifier(agent);
    if (!notifier.command || ending->outcome == RUN_PASS ||
        notify_run(agent->link, &notifier, agent->run, ending->outcome, &problem))
        return end_run(agent, ending->outcome, ending->detail, error);
    cli_say("%s: %s", agent->run->schedule, problem->message);
    g_autofree char *detail = g_strjoin("; ", problem->message, ending->detail, NULL);
    return end_run(agent, ending->outcome, detail, error);
}

static bool carry_out(Link *link, const RunOrders *orders, GError **error)
{
    ScheduledRun *run = orders->run;
    cli_note_secrets(run->submission);
    g_autoptr(GError) problem = NULL;
    g_auto(Agent) agent = { .link = link, .run = run, .notify = orders->notify, .job_env = g_get_environ() };
    EACH(const char, name, orders->kept_from_jobs)
        agent.job_env = g_environ_unsetenv(agent.job_env, name);
    if (orders->problem) {
        fail(&problem, ERROR_FAILED, "%s", orders->problem);
    } else if (run->submission) {
        run->submission->run = run->run;
        agent.added = spec_load(run->submission, &problem);
    }
    if (agent.added && !run->job) {
        alarm(LAUNCH_LIMIT_S);
        launch(&agent, &problem);
        alarm(0);
    }
    if (agent.added && run->submission->follows && !agent.committed)
        agent.recalled = following_recall(link, run);
    if (!run->job && !problem)
        return end_run(&agent, RUN_SKIPPED,
                       agent.added ? "neither the commits nor the environment had changed"
                                   : "the schedule was removed",
                       error);
    if (!run->job && !end_run(&agent, RUN_FAILURE, problem->message, error))
        return false;
    return !run->job || see_through(&agent, error);
}

static bool take_run(int64_t run, GError **error)
{
    g_autoptr(Link) link = link_open(NULL, error);
    if (!link)
        return false;
    json_t *request = json_pack("{ss sI sb}", "op", "run", "run", (json_int_t)run, "secrets", true);
    g_autoptr(json_t) reply = link_ask(link, request, error);
    g_autoptr(RunOrders) orders = run_orders_from_json(reply, error);
    return orders && carry_out(link, orders, error);
}

int main(int argc, char **argv)
{
    int64_t run;
    if (argc != 2 || !cli_read_number("run", argv[1], 1, &run, NULL)) {
        fputs("usage: matrix-agent RUN\nmatrixd starts this program for each run of a schedule: see "
              "`matrixctl schedule`\n",
              stderr);
        return ERROR_INPUT;
    }
    setlocale(LC_CTYPE, "");
    g_autoptr(GError) error = NULL;
    if (take_run(run, &error))
        return EXIT_SUCCESS;
    cli_say("error: %s", error->message);
    return error->domain == MATRIX_ERROR ? error->code : ERROR_FAILED;
}
