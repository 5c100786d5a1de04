/* Taking a job in: its files and commits are uploaded to a staging folder, which becomes the job's folder. */
#include <fcntl.h>
#include <sys/stat.h>

#include "daemon/executors/disk.h"
#include "daemon/executors/errand.h"
#include "daemon/executors/filestore.h"
#include "daemon/server/intake.h"
#include "daemon/server/session.h"
#include "daemon/store/imports.h"
#include "daemon/store/schedules.h"
#include "schema/protocol.h"
#include "schema/secrets/secrets.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

/* Errands gather a submission's files and place its folders. Each goes in the lane of the executor whose
 * folders it touches. */
typedef struct {
    Intake intake;
    GPtrArray *pending_jobs;
    uv_loop_t *loop;
    bool is_placed; /* an executor may have folders that no job has taken */
} Submitting;

bool submit_missing(Session *session, json_t *request, GError **error)
{
    g_autoptr(json_t) missing = json_array();
    json_t *commit;
    size_t index;
    json_array_foreach(json_object_get(request, "commits"), index, commit) {
        if (!text_is_object_name(json_string_value(commit)))
            return fail(error, ERROR_INPUT, "the request's \"commits\" must be full commit hashes");
        g_autofree char *path = config_pack_path(session->config, json_string_value(commit));
        /* Its time says when it was last wanted. */
        if (utimensat(AT_FDCWD, path, NULL, 0) < 0)
            json_array_append(missing, commit);
    }
    connection_reply(session->connection, json_pack("{sO}", "commits", missing));
    return true;
}

static void discard_staging(Session *session)
{
    if (session->staging_dir)
        fs_remove(session->staging_dir, NULL);
    g_clear_pointer(&session->staging_dir, g_free);
}

/* The path that an upload goes to. */
static char *staged_path(Session *session, const char *name, GError **error)
{
    if (!session->staging_dir)
        session->staged_bytes = session->staged_files = 0;
    if (!disk_check_room(session->config->state_dir, error) ||
        !intake_make_dir(session->config, &session->staging_dir, error))
        return NULL;
    return g_build_filename(session->staging_dir, name, NULL);
}

static bool count_upload(Session *session, int64_t bytes, bool is_new, GError **error)
{
    session->staged_bytes += bytes;
    session->staged_files += is_new;
    return (session->staged_bytes <= PROTOCOL_MAX_UPLOAD_BYTES &&
            session->staged_files <= PROTOCOL_MAX_UPLOADS) ||
           fail(error, ERROR_INPUT,
                "a job's files and commits are past the limit of %d files or %d GiB: keep large data on "
                "the daemon's host",
                PROTOCOL_MAX_UPLOADS, (int)(PROTOCOL_MAX_UPLOAD_BYTES >> 30));
}

static json_t *append_upload(Session *session, const char *name, const json_t *request, GError **error)
{
    g_autofree char *path = staged_path(session, name, error);
    if (!path || !fs_make_parent(path, error))
        return NULL;
    struct stat status;
    bool is_new = stat(path, &status) < 0;
    if (!is_new && S_ISREG(status.st_mode) && status.st_nlink > 1)
        return fail_null(error, ERROR_INPUT, "%s was found by its hash, so it takes no \"data\"", name);
    size_t size;
    g_autofree guchar *data = g_base64_decode(json_get_text(request, "data"), &size);
    if (!count_upload(session, (int64_t)size, is_new, error))
        return NULL;
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC,
                         json_get_bool(request, "executable") ? 0700 : 0600);
    if (fd >= 0 && fs_write_all(fd, data, size))
        return json_object();
    fail_errno(error, "store", name);
    return NULL;
}

/* The link is made now, so gc cannot take the file before the job is submitted. */
static json_t *find_upload(Session *session, const char *name, const json_t *request, GError **error)
{
    g_autofree char *path = staged_path(session, name, error);
    if (!path)
        return NULL;
    bool found = filestore_link(session->config->state_dir, json_get_text(request, "sha256"),
                                json_get_bool(request, "executable"), path);
    if (found && !count_upload(session, fs_size(path), true, error))
        return NULL;
    return json_pack("{sb}", "found", found);
}

bool submit_upload(Session *session, json_t *request, GError **error)
{
    const char *file = json_get_text(request, "file"), *commit = json_get_text(request, "commit");
    bool has_data = json_get_text(request, "data") != NULL;
    bool has_hash = file && text_is_object_name(json_get_text(request, "sha256"));
    if (!(has_data || has_hash) || !(file ? fs_is_confined(file) : text_is_object_name(commit)))
        return fail(error, ERROR_INPUT,
                    "an upload needs \"data\" or a file's \"sha256\", and a \"commit\" or a \"file\" inside "
                    "the job's folder");
    g_autofree char *name =
        file ? g_strconcat("files/", file, NULL) : g_strdup_printf("sources/%s.pack", commit);
    json_t *reply =
        has_data ? append_upload(session, name, request, error) : find_upload(session, name, request, error);
    if (!reply) {
        /* A file with a piece missing must not become part of a job. */
        discard_staging(session);
        return false;
    }
    connection_reply(session->connection, reply);
    return true;
}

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
    if (!json_object_get(request, "run"))
        return true;
    g_autoptr(json_t) run = schedules_get_run(store, json_get_int(request, "run"), error);
    *dir = run ? config_schedule_dir(session->config, json_get_text(run, "schedule")) : NULL;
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
        discard_staging(session);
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
