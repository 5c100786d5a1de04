/* Requests about schedules: from people, and from the agents that carry out their runs. */
#include "daemon/store/schedules.h"

#include <fcntl.h>
#include <inttypes.h>

#include "daemon/executors/vault.h"
#include "daemon/server/session.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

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
    if (!fs_remove(dir, error) || (rename(pending_job->dir, dir) < 0 && !fail_errno(error, "create", dir)))
        return NULL;
    return json_pack("{ss sb}", "name", name, "replaced", replaces);
}

bool schedule_list(Session *session, json_t *request, GError **error)
{
    enum { USUAL_RUNS = 10 };
    json_t *schedules = schedules_list(session->server->store, USUAL_RUNS, error);
    if (schedules)
        connection_reply(session->connection, json_pack("{so}", "schedules", schedules));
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

/* The run, with the whole of its schedule's submission. */
static json_t *open_run(const Session *session, int64_t id, GError **error)
{
    g_autoptr(json_t) run = schedules_get_run(session->server->store, id, error);
    if (!run)
        return NULL;
    g_autofree char *dir = config_schedule_dir(session->config, json_get_text(run, "schedule"));
    g_autoptr(Submission) published = submission_from_json(json_object_get(run, "submission"), NULL);
    if (!published)
        return g_steal_pointer(&run);
    g_autoptr(Submission) whole = vault_open(dir, published, error);
    if (!whole)
        return NULL;
    json_object_set_new(run, "submission", submission_to_json(whole));
    return g_steal_pointer(&run);
}

static bool reply_with_run(Session *session, int64_t id, GError **error)
{
    json_t *run = schedules_get_run(session->server->store, id, error);
    if (run)
        connection_reply(session->connection, json_pack("{so}", "run", run));
    return run != NULL;
}

bool schedule_trigger(Session *session, json_t *request, GError **error)
{
    const char *name = json_get_text_or(request, "name", "");
    int64_t run = may_change(session, name, error) ? schedules_start(session->server->store, name, error) : 0;
    scheduler_wake(session->server->scheduler);
    return run && reply_with_run(session, run, error);
}

bool schedule_get_run(Session *session, json_t *request, GError **error)
{
    int64_t id = json_get_int(request, "run");
    if (!json_get_bool(request, "secrets"))
        return reply_with_run(session, id, error);
    if (!session_may_touch(session, geteuid(), "carrying out a run", error))
        return false;
    g_autoptr(GError) problem = NULL;
    json_t *run = open_run(session, id, &problem);
    if (!run && !(run = schedules_get_run(session->server->store, id, error)))
        return false;
    /* Without its secrets a run fails, but it still has to end, and to say so. */
    connection_reply(session->connection,
                     json_pack("{so ss? ss?}", "run", run, "notify", session->config->notify, "problem",
                               problem ? problem->message : NULL));
    return true;
}

bool schedule_claim_run(Session *session, int64_t run, int64_t *owner, GError **error)
{
    if (!run)
        return true;
    g_autoptr(json_t) row = schedules_get_run(session->server->store, run, error);
    if (!row || !session_may_touch(session, geteuid(), "carrying out a run", error))
        return false;
    *owner = json_get_int(row, "owner");
    return (!json_get_int(row, "job") && !json_get_text(row, "outcome")) ||
           fail(error, ERROR_INPUT, "run %" PRId64 " already has its job", json_get_int(row, "run"));
}

bool schedule_end_run(Session *session, json_t *request, GError **error)
{
    static const char *const outcomes[] = { "pass", "regression", "incomplete", "failure", "skipped", NULL };
    const char *outcome = json_get_text(request, "outcome");
    if (text_index(outcome, outcomes) < 0)
        return fail(error, ERROR_INPUT, "the request's \"outcome\" is not one that a run can have");
    g_autoptr(json_t) run = open_run(session, json_get_int(request, "run"), NULL);
    g_autoptr(Submission) submission = submission_from_json(json_object_get(run, "submission"), NULL);
    g_autoptr(Secrets) secrets = vault_gather(session->config, submission);
    g_autofree char *detail = secrets_mask(secrets, json_get_text(request, "detail"));
    return session_may_touch(session, geteuid(), "ending a run", error) &&
           schedules_end_run(session->server->store, json_get_int(request, "run"), outcome, detail, error) &&
           reply_with_run(session, json_get_int(request, "run"), error);
}
