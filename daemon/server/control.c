/* Watching and cancelling jobs. */
#include <inttypes.h>

#include "daemon/executors/vault.h"
#include "daemon/server/session.h"
#include "daemon/store/rename.h"
#include "schema/util/text.h"

static int64_t requested_job(const Session *session, const json_t *request, GError **error)
{
    return jobs_resolve(session->server->store, json_object_get(request, "job"), error);
}

static JobState state_of(const json_t *status)
{
    return (JobState)text_index(json_get_text(status, "state"), job_state_names);
}

static void explain(const Server *server, json_t *status)
{
    g_autofree char *why = queue_explain(server->queue, json_get_int(status, "job"), state_of(status));
    json_set_text(status, "why", why);
}

static json_t *job_status(const Session *session, int64_t job, GError **error)
{
    json_t *status = job ? jobs_status(session->server->store, job, error) : NULL;
    if (status)
        explain(session->server, status);
    return status;
}

static bool reply_with_status(Session *session, int64_t job, GError **error)
{
    json_t *status = job_status(session, job, error);
    if (status)
        connection_reply(session->connection, json_pack("{so}", "status", status));
    return status != NULL;
}

bool control_status(Session *session, json_t *request, GError **error)
{
    enum { FINISHED_JOBS = 10 };
    if (json_object_get(request, "job"))
        return reply_with_status(session, requested_job(session, request, error), error);
    int64_t limit = json_object_get(request, "limit") ? json_get_int(request, "limit") : FINISHED_JOBS;
    json_t *jobs = jobs_list(session->server->store, limit > 0 ? limit : -1, error);
    if (!jobs)
        return false;
    for (size_t i = 0; i < json_array_size(jobs); i++)
        explain(session->server, json_array_get(jobs, i));
    connection_reply(session->connection, json_pack("{so}", "jobs", jobs));
    return true;
}

static void notify(Session *session, int64_t job, JobState state, const char *text)
{
    connection_notify(session->connection,
                      json_pack("{ss sI ss so}", "event", "progress", "job", (json_int_t)job, "state",
                                job_state_names[state], "text", json_text(text)));
}

static bool reply_when_final(Session *session, int64_t job, bool wants_progress, GError **error)
{
    g_autoptr(json_t) status = job_status(session, job, error);
    if (!status)
        return false;
    if (job_state_is_final(state_of(status)))
        return reply_with_status(session, job, error);
    session->awaited_job = job;
    session->wants_progress = wants_progress;
    if (wants_progress)
        notify(session, job, state_of(status),
               json_get_text_or(status, "why", json_get_text(status, "progress")));
    return true;
}

void control_on_job_event(void *data, int64_t job, JobState state, const char *text)
{
    /* A write that fails closes its session, which changes the list. */
    g_autoptr(GPtrArray) sessions = g_ptr_array_copy(((Server *)data)->sessions, NULL, NULL);
    EACH(Session, session, sessions) {
        if (session->awaited_job != job || !connection_is_open(session->connection))
            continue;
        g_autoptr(GError) error = NULL;
        if (job_state_is_final(state)) {
            session->awaited_job = 0;
            if (!reply_with_status(session, job, &error))
                connection_fail(session->connection, error);
        } else if (session->wants_progress) {
            notify(session, job, state, text);
        }
    }
}

/* The requested job, if the client may act on it; or 0. */
static int64_t own_job(const Session *session, const json_t *request, const char *action, GError **error)
{
    int64_t job = requested_job(session, request, error);
    g_autoptr(json_t) status = job_status(session, job, error);
    g_autofree char *what = g_strdup_printf("%s job %" PRId64, action, job);
    return status && session_may_touch(session, json_get_int(status, "owner"), what, error) ? job : 0;
}

bool control_annotate(Session *session, json_t *request, GError **error)
{
    int64_t job = own_job(session, request, "annotating", error);
    if (job && !json_is_object(json_object_get(request, "bisect")))
        return fail(error, ERROR_INPUT, "the request's \"bisect\" must be an object");
    g_autofree char *dir = config_job_dir(session->config, job);
    g_autoptr(Secrets) secrets = vault_recall(dir);
    secrets_mask_json(secrets, json_object_get(request, "bisect"));
    return job &&
           jobs_annotate(session->server->store, job, "bisect", json_object_get(request, "bisect"), error) &&
           reply_with_status(session, job, error);
}

bool control_rename(Session *session, json_t *request, GError **error)
{
    const char *name = json_get_text(request, "name"), *from = json_get_text(request, "from"),
               *to = json_get_text(request, "to");
    if (!name || !from || !to)
        return fail(error, ERROR_INPUT, "the request needs \"name\", \"from\" and \"to\"");
    Store *store = session->server->store;
    g_autoptr(Rename) plan = rename_plan(store, name, from, to, json_get_bool(request, "undo"), error);
    if (!plan)
        return false;
    for (guint i = 0; i < plan->owners->len; i++)
        if (!session_may_touch(session, g_array_index(plan->owners, int64_t, i), "changing a job's history",
                               error))
            return false;
    if (!rename_apply(store, plan, error))
        return false;
    connection_reply(session->connection, json_pack("{sI}", "series", (json_int_t)plan->successions->len));
    return true;
}

bool control_wait(Session *session, json_t *request, GError **error)
{
    int64_t job = json_get_bool(request, "cancel_on_disconnect")
                      ? own_job(session, request, "cancelling", error)
                      : requested_job(session, request, error);
    if (job && json_get_bool(request, "cancel_on_disconnect"))
        g_array_append_val(session->dependent_jobs, job);
    return reply_when_final(session, job, true, error);
}

bool control_cancel(Session *session, json_t *request, GError **error)
{
    int64_t job = own_job(session, request, "cancelling", error);
    return job && queue_cancel(session->server->queue, job, error) &&
           reply_when_final(session, job, false, error);
}

/* Repeating a job takes its secrets, which only its owner may have. */
bool control_submission(Session *session, json_t *request, GError **error)
{
    int64_t job = requested_job(session, request, error);
    g_autoptr(Submission) published = job ? jobs_submission(session->server->store, job, error) : NULL;
    if (!published)
        return false;
    bool whole = json_get_bool(request, "secrets") && published->withheld;
    if (whole && !own_job(session, request, "since it has secrets, repeating", error))
        return false;
    g_autofree char *dir = config_job_dir(session->config, job);
    g_autoptr(Submission) submission = whole ? vault_open(dir, published, error) : submission_copy(published);
    if (submission)
        connection_reply(session->connection,
                         json_pack("{so}", "submission", submission_to_json(submission)));
    return submission != NULL;
}
