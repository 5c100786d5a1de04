/* Taking a job in: its files and commits are uploaded to a staging folder, which becomes the job's folder. */
#include <fcntl.h>
#include <sys/stat.h>

#include "daemon/executors/disk.h"
#include "daemon/executors/filestore.h"
#include "daemon/server/intake.h"
#include "daemon/server/session.h"
#include "daemon/store/imports.h"
#include "daemon/store/schedules.h"
#include "schema/protocol.h"
#include "schema/secrets/secrets.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

typedef struct {
    Session *session;
    Intake intake;
    bool cancel_on_disconnect, is_schedule;
    GPtrArray *pending_jobs;
    GError *error;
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
    return disk_check_room(session->config, error) &&
                   intake_make_dir(session->config, &session->staging_dir, error)
               ? g_build_filename(session->staging_dir, name, NULL)
               : NULL;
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
    return (fd >= 0 && fs_write_all(fd, data, size)) || fail_errno(error, "store", name) ? json_object()
                                                                                         : NULL;
}

/* The link is made now, so gc cannot take the file before the job is submitted. */
static json_t *find_upload(Session *session, const char *name, const json_t *request, GError **error)
{
    g_autofree char *path = staged_path(session, name, error);
    if (!path)
        return NULL;
    bool found = filestore_link(session->config->state_dir, json_get_text(request, "sha256"),
                                json_get_bool(request, "executable"), path);
    return !found || count_upload(session, fs_size(path), true, error) ? json_pack("{sb}", "found", found)
                                                                       : NULL;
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
    json_t *reply = (has_data ? append_upload : find_upload)(session, name, request, error);
    if (!reply) {
        /* A file with a piece missing must not become part of a job. */
        discard_staging(session);
        return false;
    }
    connection_reply(session->connection, reply);
    return true;
}

static void gather_in_thread(void *data)
{
    Submitting *submitting = data;
    submitting->pending_jobs = submitting->is_schedule
                                   ? intake_schedule(&submitting->intake, &submitting->error)
                                   : intake_job(&submitting->intake, &submitting->error);
}

static json_t *enqueue(const Submitting *submitting, GError **error)
{
    Session *session = submitting->session;
    const PendingJob *first = submitting->pending_jobs->pdata[0];
    if (submitting->is_schedule)
        return schedule_install(session, first, error);
    int64_t owner = connection_user(session->connection);
    if (!schedule_claim_run(session, first->submission->run, &owner, error))
        return NULL;
    int64_t id = queue_submit(session->server->queue, submitting->pending_jobs, owner,
                              submitting->cancel_on_disconnect, error);
    if (id && submitting->cancel_on_disconnect)
        g_array_append_val(session->dependent_jobs, id);
    g_autofree char *name = secrets_mask_name(first->secrets, first->spec->name);
    return id ? json_pack("{sI ss}", "job", (json_int_t)id, "name", name) : NULL;
}

static void reply_when_gathered(void *data)
{
    g_autofree Submitting *submitting = data;
    Connection *connection = submitting->session->connection;
    g_autoptr(GError) error = submitting->error;
    json_t *reply = connection_is_open(connection) && !error ? enqueue(submitting, &error) : NULL;
    g_clear_pointer(&submitting->pending_jobs, g_ptr_array_unref);
    intake_clear(&submitting->intake);
    if (reply)
        connection_reply(connection, reply);
    else if (error)
        connection_fail(connection, error);
}

/* The folder that has the files of the job or the run that a submission repeats, if any. */
static bool find_source(Session *session, const json_t *request, char **dir, GError **error)
{
    Store *store = session->server->store;
    if (json_object_get(request, "like")) {
        int64_t job = jobs_resolve(store, json_object_get(request, "like"), error);
        *dir = job ? config_job_dir(session->config, job) : NULL;
        return job != 0;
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

static bool start_gathering(Session *session, json_t *request, bool is_schedule, GError **error)
{
    static const ConnectionWork work = { gather_in_thread, reply_when_gathered };
    g_autoptr(Submission) submission = read_submission(request, error);
    char *source_dir = NULL;
    if (!submission || !disk_check_room(session->config, error) ||
        !find_source(session, request, &source_dir, error)) {
        discard_staging(session);
        return false;
    }
    Submitting *submitting = g_new(Submitting, 1);
    *submitting = (Submitting){
        .session = session,
        .intake = { session->config, g_steal_pointer(&submission), g_steal_pointer(&session->staging_dir),
                    source_dir, connection_user(session->connection) != geteuid() },
        .cancel_on_disconnect = json_get_bool(request, "cancel_on_disconnect"),
        .is_schedule = is_schedule,
    };
    connection_work(session->connection, &work, submitting);
    return true;
}

bool submit_job(Session *session, json_t *request, GError **error)
{
    return start_gathering(session, request, false, error);
}

bool submit_schedule(Session *session, json_t *request, GError **error)
{
    return start_gathering(session, request, true, error);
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
    if (!disk_check_room(session->config, error))
        return false;
    const json_t *sent = json_object_get(request, "parts");
    for (size_t i = 0; i < json_array_size(sent); i++)
        mask_part(json_array_get(sent, i));
    json_t *parts = imports_add(session->server->store, request, connection_user(session->connection), error);
    if (parts)
        connection_reply(session->connection, json_pack("{so}", "parts", parts));
    return parts != NULL;
}
