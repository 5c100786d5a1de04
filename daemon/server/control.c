/* Watching and cancelling jobs. */
#include <inttypes.h>

#include "daemon/executors/folder.h"
#include "daemon/server/session.h"
#include "daemon/store/rename.h"

static json_t *describe(const Session *session, const JobStatus *status)
{
    g_autofree char *why = queue_explain(session->server->queue, status);
    json_t *json = job_status_to_json(status);
    json_set_text(json, "why", why);
    return json;
}

static bool reply_with_status(Session *session, int64_t job, GError **error)
{
    g_autoptr(JobStatus) status = jobs_get_status(session->server->store, job, error);
    if (status)
        connection_reply(session->connection, json_pack("{so}", "status", describe(session, status)));
    return status != NULL;
}

bool control_status(Session *session, json_t *request, GError **error)
{
    enum { FINISHED_JOBS = 10 };
    Job job;
    if (json_object_get(request, "job"))
        return session_find_job(session, request, &job, error) && reply_with_status(session, job.id, error);
    int64_t limit = json_object_get(request, "limit") ? json_get_int(request, "limit") : FINISHED_JOBS;
    g_autoptr(GPtrArray) statuses = jobs_list(session->server->store, limit > 0 ? limit : -1, error);
    if (!statuses)
        return false;
    json_t *jobs = json_array();
    EACH(const JobStatus, status, statuses)
        json_array_append_new(jobs, describe(session, status));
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
    g_autoptr(JobStatus) status = jobs_get_status(session->server->store, job, error);
    if (!status)
        return false;
    if (job_state_is_final(status->state))
        return reply_with_status(session, job, error);
    session->awaited_job = job;
    session->wants_progress = wants_progress;
    g_autofree char *why = queue_explain(session->server->queue, status);
    if (wants_progress)
        notify(session, job, status->state, why ? why : status->progress);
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

static bool may_act_on(const Session *session, const Job *job, const char *action, GError **error)
{
    g_autofree char *what = g_strdup_printf("%s job %" PRId64, action, job->id);
    return session_may_touch(session, job->owner, what, error);
}

static bool mask_annotation(Chore *chore, GError **error)
{
    g_autoptr(Secrets) secrets = folder_secrets(chore->session->config, chore->job.id);
    secrets_mask_json(secrets, json_object_get(chore->request, "bisect"));
    return true;
}

static bool store_annotation(Chore *chore, GError **error)
{
    const json_t *bisect = json_object_get(chore->request, "bisect");
    return jobs_annotate(chore->session->server->store, chore->job.id, "bisect", bisect, error) &&
           reply_with_status(chore->session, chore->job.id, error);
}

bool control_annotate(Session *session, json_t *request, GError **error)
{
    Chore chore = { .run = mask_annotation, .finish = store_annotation };
    if (!session_find_job(session, request, &chore.job, error) ||
        !may_act_on(session, &chore.job, "annotating", error))
        return false;
    if (!json_is_object(json_object_get(request, "bisect")))
        return fail(error, ERROR_INPUT, "the request's \"bisect\" must be an object");
    session_start_chore(session, request, chore.job.executor, chore);
    return true;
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
    Job job;
    if (!session_find_job(session, request, &job, error))
        return false;
    if (json_get_bool(request, "cancel_on_disconnect")) {
        if (!may_act_on(session, &job, "cancelling", error))
            return false;
        g_array_append_val(session->dependent_jobs, job.id);
    }
    return reply_when_final(session, job.id, true, error);
}

bool control_cancel(Session *session, json_t *request, GError **error)
{
    Job job;
    return session_find_job(session, request, &job, error) &&
           may_act_on(session, &job, "cancelling", error) &&
           queue_cancel(session->server->queue, job.id, error) &&
           reply_when_final(session, job.id, false, error);
}

static bool open_vault(Chore *chore, GError **error)
{
    g_autoptr(Submission) whole =
        folder_submission(chore->session->config, chore->job.id, chore->data, error);
    chore->reply = whole ? json_pack("{so}", "submission", submission_to_json(whole)) : NULL;
    return whole != NULL;
}

/* Repeating a job takes its secrets, which only its owner may have. */
bool control_submission(Session *session, json_t *request, GError **error)
{
    Chore chore = { .run = open_vault, .free_data = submission_free };
    if (!session_find_job(session, request, &chore.job, error))
        return false;
    g_autoptr(Submission) published = jobs_submission(session->server->store, chore.job.id, error);
    if (!published)
        return false;
    if (!published->withheld || !json_get_bool(request, "secrets")) {
        connection_reply(session->connection, json_pack("{so}", "submission", submission_to_json(published)));
        return true;
    }
    if (!may_act_on(session, &chore.job, "since it has secrets, repeating", error))
        return false;
    chore.data = g_steal_pointer(&published);
    session_start_chore(session, request, chore.job.executor, chore);
    return true;
}
