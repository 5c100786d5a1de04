/* Serving what a job wrote: its log, its timeline and its harnesses' files. Masking them is slow, so it is
 * done in the thread pool. */
#include "daemon/executors/vault.h"
#include "daemon/server/chunk.h"
#include "daemon/server/session.h"

typedef struct {
    Connection *connection;
    char *dir;
    const char *file;
    int64_t job, offset;
    bool finished;
    json_t *reply;
    GError *error;
} LogRequest;

/* The secrets are read first, because gc removes them last. */
static void read_chunk(void *data)
{
    LogRequest *reading = data;
    g_autoptr(Secrets) secrets = vault_recall(reading->dir);
    g_autofree char *path = g_build_filename(reading->dir, reading->file, NULL);
    reading->reply = streq(reading->file, "log")
                         ? chunk_read_log(path, reading->offset, !reading->finished, secrets, &reading->error)
                         : chunk_read_records(path, reading->offset, secrets, &reading->error);
}

static void send_chunk(void *data)
{
    g_autofree LogRequest *reading = data;
    g_autoptr(GError) error = reading->error;
    g_free(reading->dir);
    if (error) {
        connection_fail(reading->connection, error);
        return;
    }
    json_object_update_new(
        reading->reply, json_pack("{sI sb}", "job", (json_int_t)reading->job, "finished", reading->finished));
    connection_reply(reading->connection, reading->reply);
}

static bool serve(Session *session, const json_t *request, const char *file, GError **error)
{
    static const ConnectionWork work = { read_chunk, send_chunk };
    Job job;
    int64_t id = jobs_resolve(session->server->store, json_object_get(request, "job"), error);
    if (!id || !jobs_get(session->server->store, id, &job, error))
        return false;
    LogRequest *reading = g_new(LogRequest, 1);
    *reading = (LogRequest){ .connection = session->connection,
                             .dir = config_job_dir(session->config, id),
                             .file = file,
                             .job = id,
                             .offset = json_get_int(request, "offset"),
                             .finished = job_state_is_final(job.state) };
    connection_work(session->connection, &work, reading);
    return true;
}

bool logs_log(Session *session, json_t *request, GError **error)
{
    return serve(session, request, "log", error);
}

bool logs_timeline(Session *session, json_t *request, GError **error)
{
    return serve(session, request, "timeline.jsonl", error);
}

bool logs_outputs(Session *session, json_t *request, GError **error)
{
    return serve(session, request, "outputs.jsonl", error);
}
