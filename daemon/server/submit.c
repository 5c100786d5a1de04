/* Taking a job in: the staging folder with its uploads becomes the job's folder. */
#include <inttypes.h>

#include "daemon/executors/disk.h"
#include "daemon/executors/errand.h"
#include "daemon/server/intake.h"
#include "daemon/server/session.h"
#include "daemon/store/commits.h"
#include "daemon/store/imports.h"
#include "daemon/store/schedules.h"
#include "schema/protocol.h"
#include "schema/secrets/secrets.h"

/* Errands gather a submission's files and place its folders. Each goes in the lane of the executor whose
 * folders it touches. */
typedef struct {
    Intake intake;
    GPtrArray *pending_jobs;
    uv_loop_t *loop;
    bool is_placed; /* an executor may have folders that no job has taken */
} Submitting;

static void destroy(void *data)
{
    g_autofree Submitting *submitting = data;
    g_clear_pointer(&submitting->pending_jobs, g_ptr_array_unref);
    intake_clear(&submitting->intake);
}

static void submitting_free(void *data)
{
    Submitting *submitting = data;
    const char *lane = submitting->is_placed ? intake_lane(submitting->pending_jobs) : NULL;
    if (lane)
        errand_start(NULL, submitting->loop, lane, destroy, NULL, submitting);
    else
        destroy(submitting);
}

static bool gather_job(Chore *chore, GError **error)
{
    Submitting *submitting = chore->data;
    submitting->pending_jobs = intake_job(&submitting->intake, error);
    return submitting->pending_jobs != NULL;
}

static bool place(Chore *chore, GError **error)
{
    Submitting *submitting = chore->data;
    submitting->is_placed = true;
    return intake_place(chore->session->config, submitting->pending_jobs, error);
}

/* The job is queued by now, and can do without them. */
static void note_commits(const Chore *chore, int64_t job, const Secrets *secrets)
{
    const json_t *sent = json_object_get(chore->request, "repositories");
    if (json_array_size(sent) == 0)
        return;
    g_autoptr(GError) problem = NULL;
    g_autoptr(GPtrArray) notes = records_from_json(repository_notes_type(), sent, &problem);
    if (!notes || !commits_note_job(chore->session->server->store, job, notes, secrets, &problem))
        daemon_log("the commits of job %" PRId64 " have no subjects: %s", job, problem->message);
}

static bool enqueue(Chore *chore, GError **error)
{
    Session *session = chore->session;
    Submitting *submitting = chore->data;
    const PendingJob *first = submitting->pending_jobs->pdata[0];
    bool attached = json_get_bool(chore->request, "cancel_on_disconnect");
    int64_t owner = connection_user(session->connection);
    if (!schedule_claim_run(session, first->submission->run, &owner, error))
        return false;
    int64_t id = queue_submit(session->server->queue, submitting->pending_jobs, owner, attached, error);
    if (!id)
        return false;
    submitting->is_placed = false;
    note_commits(chore, id, first->secrets);
    if (attached)
        g_array_append_val(session->dependent_jobs, id);
    g_autofree char *name = secrets_mask_name(first->secrets, first->spec->name);
    chore->reply = json_pack("{sI ss}", "job", (json_int_t)id, "name", name);
    return true;
}

static bool start_placing(Chore *chore, GError **error)
{
    Submitting *submitting = g_steal_pointer(&chore->data);
    session_start_chore(
        chore->session, chore->request, intake_lane(submitting->pending_jobs),
        (Chore){ .run = place, .finish = enqueue, .data = submitting, .free_data = submitting_free });
    return true;
}

static bool gather_schedule(Chore *chore, GError **error)
{
    Submitting *submitting = chore->data;
    submitting->pending_jobs = intake_schedule(&submitting->intake, error);
    return submitting->pending_jobs != NULL;
}

static bool install_schedule(Chore *chore, GError **error)
{
    const Submitting *submitting = chore->data;
    chore->reply = schedule_install(chore->session, submitting->pending_jobs->pdata[0], error);
    return chore->reply != NULL;
}

/* The folder that has the files of the job or the run that a submission repeats, if any. */
static bool find_source(Session *session, const json_t *request, Job *like, char **dir, GError **error)
{
    Store *store = session->server->store;
    if (json_object_get(request, "like")) {
        int64_t id = jobs_resolve(store, json_object_get(request, "like"), error);
        if (!id || !jobs_get(store, id, like, error))
            return false;
        *dir = config_job_dir(session->config, id);
        return true;
    }
    /* The run of a schedule that follows its spec sends its own files. */
    if (!json_object_get(request, "run") || json_object_get(request, "follows"))
        return true;
    g_autoptr(ScheduledRun) run = schedules_load_run(store, json_get_int(request, "run"), error);
    *dir = run ? config_schedule_dir(session->config, run->schedule) : NULL;
    return run != NULL;
}

static Submission *read_submission(json_t *request, GError **error)
{
    /* It may be a name, and is not stored. */
    g_autoptr(json_t) kept = json_copy(request);
    json_object_del(kept, "like");
    Submission *submission = submission_from_json(kept, error);
    g_prefix_error(error, "the request's ");
    return submission;
}

static bool start_gathering(Session *session, json_t *request, Chore chore, GError **error)
{
    g_autoptr(Submission) submission = read_submission(request, error);
    char *source_dir = NULL;
    if (!submission || !disk_check_room(session->config->state_dir, error) ||
        !find_source(session, request, &chore.job, &source_dir, error)) {
        session_discard_staging(session);
        return false;
    }
    Submitting *submitting = g_new(Submitting, 1);
    *submitting = (Submitting){
        .intake = { session->config, g_steal_pointer(&submission), g_steal_pointer(&session->staging_dir),
                    source_dir, connection_user(session->connection) != geteuid() },
        .loop = session->server->listener.loop,
    };
    chore.data = submitting;
    chore.free_data = submitting_free;
    session_start_chore(session, request, chore.job.executor, chore);
    return true;
}

bool submit_job(Session *session, json_t *request, GError **error)
{
    return start_gathering(session, request, (Chore){ .run = gather_job, .finish = start_placing }, error);
}

bool submit_schedule(Session *session, json_t *request, GError **error)
{
    return start_gathering(session, request, (Chore){ .run = gather_schedule, .finish = install_schedule },
                           error);
}

static void mask_part(const json_t *part)
{
    secrets_mask_json(NULL, json_object_get(part, "job"));
    secrets_mask_json(NULL, json_object_get(part, "document"));
    const json_t *cases = json_object_get(part, "cases"), *entry;
    size_t index;
    json_array_foreach(cases, index, entry)
        for (size_t i = IMPORTED_RESULTS; i < json_array_size(entry); i++)
            secrets_mask_json(NULL, json_array_get(json_array_get(entry, i), IMPORTED_MORE));
}

bool submit_import(Session *session, json_t *request, GError **error)
{
    if (!disk_check_room(session->config->state_dir, error))
        return false;
    const json_t *sent = json_object_get(request, "parts");
    for (size_t i = 0; i < json_array_size(sent); i++)
        mask_part(json_array_get(sent, i));
    json_t *parts = imports_add(session->server->store, request, connection_user(session->connection), error);
    if (parts)
        connection_reply(session->connection, json_pack("{so}", "parts", parts));
    return parts != NULL;
}
