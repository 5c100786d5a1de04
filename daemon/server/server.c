#include "daemon/server/server.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon/server/session.h"
#include "schema/protocol.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

static bool hello(Session *session, json_t *request, GError **error)
{
    connection_reply(session->connection,
                     json_pack("{si ss}", "protocol", PROTOCOL_VERSION, "version", MATRIX_VERSION));
    return true;
}

static const struct {
    const char *name;
    Handler *handle;
} operations[] = {
    { "hello", hello },
    { "missing", uploads_missing },
    { "upload", uploads_add },
    { "submit", submit_job },
    { "status", control_status },
    { "wait", control_wait },
    { "cancel", control_cancel },
    { "logs", logs_log },
    { "timeline", logs_timeline },
    { "outputs", logs_outputs },
    { "artifacts", logs_artifacts },
    { "annotate", control_annotate },
    { "rename", control_rename },
    { "report", query_report },
    { "results", query_results },
    { "compare", query_compare },
    { "documents", query_documents },
    { "history", query_history },
    { "stamps", query_stamps },
    { "submission", control_submission },
    { "last", query_last },
    { "devices", devices_list },
    { "hold", devices_hold },
    { "release", devices_release },
    { "metrics", metrics_scrape },
    { "debug", debug_open },
    { "schedule", submit_schedule },
    { "schedules", schedule_list },
    { "unschedule", schedule_remove },
    { "trigger", schedule_trigger },
    { "run", schedule_get_run },
    { "retime", schedule_retime },
    { "end_run", schedule_end_run },
    { "outcome", judging_outcome },
    { "ends", judging_ends },
    { "judge", judging_step },
    { "measured", judging_measured },
    { "import", submit_import },
    { "identities", archives_list },
    { "pack", archives_pack },
    { "unpack", archives_unpack },
    { "pause", upkeep_pause },
    { "gc", upkeep_gc },
    { "backup", upkeep_backup },
};

static void on_request(void *data, json_t *request)
{
    Session *session = data;
    g_autoptr(GError) error = NULL;
    const char *names[G_N_ELEMENTS(operations) + 1] = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        names[i] = operations[i].name;
    queue_mend_state(session->server->queue);
    int index = text_index(json_get_text(request, "op"), names);
    if (index < 0) {
        g_autofree char *message = text_unknown("op", json_get_text_or(request, "op", ""), names);
        fail(&error, ERROR_INPUT, "%s", message);
    }
    if (index < 0 || !operations[index].handle(session, request, &error))
        connection_fail(session->connection, error);
}

static void on_close(void *data)
{
    Session *session = data;
    g_ptr_array_remove_fast(session->server->sessions, session);
    if (session->hold)
        queue_release(session->server->queue, session->hold);
    for (guint i = 0; i < session->dependent_jobs->len; i++) {
        g_autoptr(GError) error = NULL;
        if (!queue_cancel(session->server->queue, g_array_index(session->dependent_jobs, int64_t, i), &error))
            daemon_log("%s", error->message);
    }
}

static void on_free(void *data)
{
    Session *session = data;
    session_discard_staging(session);
    debug_close(session);
    archive_writer_free(session->archive_writer);
    g_array_unref(session->dependent_jobs);
    g_free(session);
}

static void on_connection(uv_stream_t *listener, int status)
{
    static const ConnectionEvents events = { on_request, on_close, on_free };
    if (status < 0)
        return;
    Server *server = listener->data;
    Session *session = g_new(Session, 1);
    *session = (Session){ .server = server,
                          .config = server->config,
                          .dependent_jobs = g_array_new(false, false, sizeof(int64_t)) };
    g_ptr_array_add(server->sessions, session);
    session->connection = connection_accept(listener, &events, session);
    /* Clients must not take the descriptors that jobs and the database need. */
    if (server->sessions->len > server->max_sessions) {
        g_autoptr(GError) error = NULL;
        fail(&error, ERROR_FAILED, "the daemon has %u clients, which is its limit: try again",
             server->max_sessions);
        connection_fail(session->connection, error);
        connection_close(session->connection);
    }
}

static bool clear_the_way(const char *path, const Config *config, GError **error)
{
    struct stat status;
    g_autofree char *parent = g_path_get_dirname(path);
    if (!protocol_check_path(path, error))
        return false;
    if (g_mkdir_with_parents(parent, config->group >= 0 ? 0711 : 0700) < 0)
        return fail_errno(error, "create", parent);
    if (lstat(path, &status) < 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return fail(error, ERROR_INPUT, "%s exists and is not a socket: choose another --socket", path);
    g_auto(Fd) live = protocol_connect(path, NULL);
    if (live >= 0 || errno != ECONNREFUSED)
        return fail(error, ERROR_FAILED,
                    "another daemon is listening at %s: stop it, or choose another --socket", path);
    return fs_remove(path, error);
}

static void on_closed(uv_handle_t *listener)
{
    Server *server = listener->data;
    g_ptr_array_unref(server->sessions);
    inventory_free(server->inventory);
    g_free(server);
}

static bool start_listening(Server *server, const char *path, GError **error)
{
    int64_t group = server->config->group;
    mode_t mask = umask(0177);
    int problem = uv_pipe_bind(&server->listener, path);
    umask(mask);
    if (!problem && group >= 0 && (chown(path, (uid_t)-1, (gid_t)group) < 0 || chmod(path, 0660) < 0))
        return fail(error, ERROR_FAILED,
                    "cannot give %s to the configured group: %s; is the daemon's user a member?", path,
                    g_strerror(errno));
    if (!problem)
        problem = uv_listen((uv_stream_t *)&server->listener, SOMAXCONN, on_connection);
    return !problem || fail(error, ERROR_FAILED, "cannot listen at %s: %s", path, uv_strerror(problem));
}

Server *server_new(uv_loop_t *loop, const char *path, const Config *config, Store *store, Queue *queue,
                   Scheduler *scheduler, GError **error)
{
    if (!clear_the_way(path, config, error) || !fs_remove(config->staging_dir, error) ||
        !fs_make_dir(config->staging_dir, error))
        return NULL;
    Server *server = g_new(Server, 1);
    *server = (Server){ .config = config,
                        .store = store,
                        .queue = queue,
                        .scheduler = scheduler,
                        .sessions = g_ptr_array_new() };
    struct rlimit files = { 0 };
    getrlimit(RLIMIT_NOFILE, &files);
    server->max_sessions = (guint)CLAMP(files.rlim_cur * 3 / 4, 16, 4096);
    uv_pipe_init(loop, &server->listener, false);
    server->listener.data = server;
    if (!start_listening(server, path, error)) {
        server_close(server);
        return NULL;
    }
    queue_listen(queue, control_on_job_event, server);
    return server;
}

void server_close(Server *server)
{
    queue_listen(server->queue, NULL, NULL);
    while (server->sessions->len)
        connection_close(((Session *)server->sessions->pdata[0])->connection);
    uv_close((uv_handle_t *)&server->listener, on_closed);
}
