/* Serving what a job wrote: its log, its timeline, its artifacts and its harnesses' files. Masking them is
 * slow, so it is done in an errand. */
#include "daemon/executors/vault.h"
#include "daemon/server/chunk.h"
#include "daemon/server/session.h"

/* The secrets are read first, because gc removes them last. */
static bool read_chunk(Chore *chore, GError **error)
{
    const char *file = chore->data;
    g_autofree char *dir = config_job_dir(chore->session->config, chore->job.id);
    g_autofree char *path = g_build_filename(dir, file, NULL);
    g_autoptr(Secrets) secrets = vault_recall(dir);
    int64_t offset = json_get_int(chore->request, "offset");
    bool finished = job_state_is_final(chore->job.state);
    g_autoptr(Chunk) chunk = streq(file, JOB_LOG) ? chunk_read_log(path, offset, !finished, secrets, error)
                                                  : chunk_read_records(path, offset, secrets, error);
    if (!chunk)
        return false;
    chore->reply = chunk_to_json(chunk);
    json_set_int(chore->reply, "job", chore->job.id);
    json_object_set_new(chore->reply, "finished", json_boolean(finished));
    return true;
}

static bool serve(Session *session, json_t *request, const char *file, GError **error)
{
    Chore chore = { .run = read_chunk, .free_data = g_free };
    if (!session_find_job(session, request, &chore.job, error))
        return false;
    chore.data = g_strdup(file);
    session_start_chore(session, request, chore.job.executor, chore);
    return true;
}

bool logs_log(Session *session, json_t *request, GError **error)
{
    return serve(session, request, JOB_LOG, error);
}

bool logs_timeline(Session *session, json_t *request, GError **error)
{
    return serve(session, request, JOB_TIMELINE, error);
}

bool logs_outputs(Session *session, json_t *request, GError **error)
{
    return serve(session, request, JOB_OUTPUTS, error);
}

bool logs_artifacts(Session *session, json_t *request, GError **error)
{
    return serve(session, request, JOB_ARTIFACTS, error);
}
