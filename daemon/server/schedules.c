/* Requests about schedules: from people, and from the agents that carry out their runs. */
#include "daemon/store/schedules.h"

#include <inttypes.h>

#include "daemon/executors/vault.h"
#include "daemon/server/session.h"
#include "schema/util/fs.h"

static bool may_change(const Session *session, const char *name, GError **error)
{
    int64_t owner = schedules_owner(session->server->store, name, error);
    g_autofree char *what = g_strdup_printf("the schedule \"%s\"", name);
    return owner >= 0 && session_may_touch(session, owner, what, error);
}

json_t *schedule_install(Session *session, const PendingJob *pending_job, GError **error)
{
    Store *store = session->server->store;
    const char *name = pending_job->spec->name;
    bool replaces = schedules_owner(store, name, NULL) >= 0;
    g_autofree char *dir = config_schedule_dir(session->config, name);
    if ((replaces && !may_change(session, name, error)) || !fs_make_dir(dir, error) ||
        !schedules_put(store, pending_job->spec, pending_job->published, connection_user(session->connection),
                       error))
        return NULL;
    scheduler_wake(session->server->scheduler);
    if (!fs_remove(dir, error))
        return NULL;
    if (rename(pending_job->dir, dir) < 0)
        return fail_null(error, ERROR_FAILED, "cannot create %s: %s", dir, g_strerror(errno));
    return json_pack("{ss sb}", "name", name, "replaced", replaces);
}

bool schedule_list(Session *session, json_t *request, GError **error)
{
    enum { USUAL_RUNS = 10 };
    g_autoptr(GPtrArray) schedules = schedules_list(session->server->store, USUAL_RUNS, error);
    if (schedules)
        connection_reply(session->connection,
                         json_pack("{so}", "schedules", records_to_json(listed_schedule_type(), schedules)));
    return schedules != NULL;
}

bool schedule_remove(Session *session, json_t *request, GError **error)
{
    const char *name = json_get_text_or(request, "name", "");
    g_autofree char *dir = config_schedule_dir(session->config, name);
    if (!may_change(session, name, error) || !schedules_remove(session->server->store, name, error) ||
        !fs_remove(dir, error))
        return false;
    scheduler_wake(session->server->scheduler);
    connection_reply(session->connection, json_object());
    return true;
}

/* Gives the run's submission its secrets. On failure it stays as it was. */
static bool open_submission(const Session *session, ScheduledRun *run, GError **error)
{
    if (!run->submission)
        return true;
    g_autofree char *dir = config_schedule_dir(session->config, run->schedule);
    Submission *whole = vault_open(dir, run->submission, error);
    if (!whole)
        return false;
    submission_free(run->submission);
    run->submission = whole;
    return true;
}

static bool reply_with_run(Session *session, int64_t id, GError **error)
{
    g_autoptr(ScheduledRun) run = schedules_load_run(session->server->store, id, error);
    if (run)
        connection_reply(session->connection, json_pack("{so}", "run", scheduled_run_to_json(run)));
    return run != NULL;
}

/* The run, if the client may act as its agent. */
static ScheduledRun *load_for_agent(const Session *session, int64_t id, const char *action, GError **error)
{
    if (!session_may_touch(session, geteuid(), action, error))
        return NULL;
    return schedules_load_run(session->server->store, id, error);
}

bool schedule_trigger(Session *session, json_t *request, GError **error)
{
    const char *name = json_get_text_or(request, "name", "");
    if (!may_change(session, name, error))
        return false;
    int64_t run = schedules_start(session->server->store, name, error);
    scheduler_wake(session->server->scheduler);
    return run && reply_with_run(session, run, error);
}

bool schedule_get_run(Session *session, json_t *request, GError **error)
{
    int64_t id = json_get_int(request, "run");
    if (!json_get_bool(request, "secrets"))
        return reply_with_run(session, id, error);
    g_autoptr(ScheduledRun) run = load_for_agent(session, id, "carrying out a run", error);
    if (!run)
        return false;
    /* Without its secrets a run fails, but it still has to end, and to say so. */
    g_autoptr(GError) problem = NULL;
    open_submission(session, run, &problem);
    g_autoptr(GPtrArray) kept_from_jobs = texts_new();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_utf8_validate(*name, -1, NULL) && !config_is_inherited(session->config, *name))
            texts_add(kept_from_jobs, *name);
    const RunOrders orders = { .kept_from_jobs = kept_from_jobs,
                               .run = run,
                               .notify = (char *)session->config->notify,
                               .problem = problem ? problem->message : NULL };
    connection_reply(session->connection, run_orders_to_json(&orders));
    return true;
}

bool schedule_retime(Session *session, json_t *request, GError **error)
{
    g_autoptr(Retiming) retiming = retiming_from_json(request, error);
    if (!retiming || !session_may_touch(session, geteuid(), "carrying out a run", error) ||
        !schedules_retime(session->server->store, retiming, error))
        return false;
    scheduler_wake(session->server->scheduler);
    connection_reply(session->connection, json_object());
    return true;
}

bool schedule_claim_run(Session *session, int64_t run, int64_t *owner, GError **error)
{
    if (!run)
        return true;
    g_autoptr(ScheduledRun) claimed = load_for_agent(session, run, "carrying out a run", error);
    if (!claimed)
        return false;
    if (claimed->job || claimed->outcome != RUN_OPEN)
        return fail(error, ERROR_INPUT, "run %" PRId64 " already has its job", run);
    if (claimed->owner != NO_INT)
        *owner = claimed->owner;
    return true;
}

bool schedule_end_run(Session *session, json_t *request, GError **error)
{
    g_autoptr(RunEnding) ending = run_ending_from_json(request, NULL);
    if (!ending || ending->outcome == RUN_OPEN)
        return fail(error, ERROR_INPUT, "the request's \"outcome\" is not one that a run can have");
    g_autoptr(ScheduledRun) run =
        load_for_agent(session, json_get_int(request, "run"), "ending a run", error);
    if (!run)
        return false;
    bool has_secrets = open_submission(session, run, NULL);
    g_autoptr(Secrets) secrets = vault_gather(session->config, has_secrets ? run->submission : NULL);
    g_autofree char *detail = secrets_mask(secrets, ending->detail);
    return schedules_end_run(session->server->store, run->run, ending->outcome, detail, error) &&
           reply_with_run(session, run->run, error);
}
