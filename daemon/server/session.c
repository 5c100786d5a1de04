#include "daemon/server/session.h"

#include "daemon/executors/errand.h"
#include "schema/util/fs.h"

bool session_may_touch(const Session *session, int64_t owner, const char *what, GError **error)
{
    int64_t user = connection_user(session->connection);
    if (user == owner || user == geteuid() || user == 0)
        return true;
    return fail(error, ERROR_INPUT, "%s is for %s: you are user %d", what,
                owner == geteuid() ? "the daemon's user alone" : "its owner and the daemon's user alone",
                (int)user);
}

void session_discard_staging(Session *session)
{
    if (session->staging_dir)
        fs_remove(session->staging_dir, NULL);
    g_clear_pointer(&session->staging_dir, g_free);
}

bool session_find_job(const Session *session, const json_t *request, Job *job, GError **error)
{
    int64_t id = jobs_resolve(session->server->store, json_object_get(request, "job"), error);
    return id && jobs_get(session->server->store, id, job, error);
}

static void run_chore(void *data)
{
    Chore *chore = data;
    chore->run(chore, &chore->error);
}

static void finish_chore(void *data)
{
    g_autofree Chore *chore = data;
    Connection *connection = chore->session->connection;
    if (chore->finish && !chore->error && connection_is_open(connection))
        chore->finish(chore, &chore->error);
    g_clear_pointer(&chore->data, chore->free_data);
    if (chore->error)
        connection_fail(connection, chore->error);
    else if (chore->reply)
        connection_reply(connection, chore->reply);
    g_clear_error(&chore->error);
    json_decref(chore->request);
    connection_release(connection);
}

void session_start_chore(Session *session, json_t *request, const char *lane, Chore chore)
{
    chore.session = session;
    chore.request = json_incref(request);
    connection_keep(session->connection);
    errand_start(NULL, session->server->listener.loop, lane ? lane : LANE_REQUESTS, run_chore, finish_chore,
                 g_memdup2(&chore, sizeof chore));
}
