/* Pausing the queue, collecting caches and logs, and copying the database. */

#include "daemon/executors/collection.h"
#include "daemon/executors/errand.h"
#include "daemon/server/chunk.h"
#include "daemon/server/intake.h"
#include "daemon/server/session.h"

bool upkeep_pause(Session *session, json_t *request, GError **error)
{
    Queue *queue = session->server->queue;
    const json_t *paused = json_object_get(request, "paused");
    if (paused && !json_is_boolean(paused))
        return fail(error, ERROR_INPUT, "the request's \"paused\" must be true or false");
    if (paused && !(session_may_touch(session, geteuid(), "pausing the queue", error) &&
                    queue_pause(queue, json_is_true(paused), error)))
        return false;
    connection_reply(session->connection, json_pack("{sb sI}", "paused", queue_is_paused(queue), "running",
                                                    (json_int_t)queue_count_running(queue)));
    return true;
}

static bool collect(Chore *chore, GError **error)
{
    const Config *config = chore->session->config;
    const json_t *limit = json_object_get(chore->request, "max_bytes");
    Collection collection = { .max_bytes = config->max_bytes,
                              .dry_run = json_get_bool(chore->request, "dry_run") };
    if (json_is_integer(limit) && json_integer_value(limit) >= 0)
        collection.max_bytes = json_integer_value(limit);
    if (!collection_run(config, &collection, error))
        return false;
    chore->reply = json_object();
    json_set_int(chore->reply, "freed_bytes", collection.freed_bytes);
    json_set_int(chore->reply, "kept_bytes", collection.kept_bytes);
    json_set_int(chore->reply, "uncommitted_bytes", collection.uncommitted_bytes);
    json_set_int(chore->reply, "max_bytes", collection.max_bytes);
    return true;
}

bool upkeep_gc(Session *session, json_t *request, GError **error)
{
    if (!session_may_touch(session, geteuid(), "removing caches and logs", error))
        return false;
    session_start_chore(session, request, LANE_GC, (Chore){ .run = collect });
    return true;
}

/* The copy is made at offset 0, and goes with the connection. */
static bool read_copy(Chore *chore, GError **error)
{
    g_autofree char *copy = g_build_filename(chore->session->staging_dir, "backup.db", NULL);
    int64_t offset = json_get_int(chore->request, "offset");
    if (offset <= 0) {
        unlink(copy);
        if (!store_copy(chore->session->config->database, copy, error))
            return false;
    }
    g_autoptr(Chunk) chunk = chunk_read(copy, offset, error);
    chore->reply = chunk ? chunk_to_json(chunk) : NULL;
    return chunk != NULL;
}

bool upkeep_backup(Session *session, json_t *request, GError **error)
{
    if (!intake_make_dir(session->config, &session->staging_dir, error))
        return false;
    session_start_chore(session, request, NULL, (Chore){ .run = read_copy });
    return true;
}
