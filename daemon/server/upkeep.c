/* Pausing the queue, collecting caches and logs, and copying the database. */

#include "daemon/executors/disk.h"
#include "daemon/server/chunk.h"
#include "daemon/server/intake.h"
#include "daemon/server/session.h"

typedef struct {
    Session *session;
    int64_t max_bytes;
    bool dry_run;
    char *copy; /* of the database */
    json_t *reply;
    GError *error;
} Chore;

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

static void reply_when_done(void *data)
{
    g_autofree Chore *chore = data;
    if (chore->error)
        connection_fail(chore->session->connection, chore->error);
    else
        connection_reply(chore->session->connection, chore->reply);
    g_clear_error(&chore->error);
    g_free(chore->copy);
}

static void collect(void *data)
{
    Chore *chore = data;
    chore->reply = disk_collect(chore->session->config, chore->max_bytes, chore->dry_run, &chore->error);
}

bool upkeep_gc(Session *session, json_t *request, GError **error)
{
    static const ConnectionWork work = { collect, reply_when_done };
    if (!session_may_touch(session, geteuid(), "removing caches and logs", error))
        return false;
    bool given =
        json_is_integer(json_object_get(request, "max_bytes")) && json_get_int(request, "max_bytes") >= 0;
    Chore *chore = g_new(Chore, 1);
    *chore = (Chore){ .session = session,
                      .max_bytes = given ? json_get_int(request, "max_bytes") : session->config->max_bytes,
                      .dry_run = json_get_bool(request, "dry_run") };
    connection_work(session->connection, &work, chore);
    return true;
}

static void copy_database(void *data)
{
    Chore *chore = data;
    if (store_copy(chore->session->config->database, chore->copy, &chore->error))
        chore->reply = chunk_read(chore->copy, 0, &chore->error);
}

/* The copy is made at offset 0, and goes with the connection. */
bool upkeep_backup(Session *session, json_t *request, GError **error)
{
    static const ConnectionWork work = { copy_database, reply_when_done };
    if (!intake_make_dir(session->config, &session->staging_dir, error))
        return false;
    g_autofree char *copy = g_build_filename(session->staging_dir, "backup.db", NULL);
    if (json_get_int(request, "offset") > 0) {
        json_t *reply = chunk_read(copy, json_get_int(request, "offset"), error);
        if (reply)
            connection_reply(session->connection, reply);
        return reply != NULL;
    }
    unlink(copy);
    Chore *chore = g_new(Chore, 1);
    *chore = (Chore){ .session = session, .copy = g_steal_pointer(&copy) };
    connection_work(session->connection, &work, chore);
    return true;
}
