/* matrixd: owns the queue and the results, and serves them on a Unix socket. */
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/executors/executor.h"
#include "daemon/queue/upgrade.h"
#include "daemon/server/server.h"
#include "schema/util/fs.h"
#include "schema/util/paths.h"

/* Time for the stages on this host to end, before a stalled errand is left behind. */
enum { STOP_PATIENCE_MS = 5000 };
static const int stop_signals[] = { SIGTERM, SIGINT, SIGHUP };

typedef struct {
    char *state_dir, *socket, *config;
    gboolean own_jobs, version;
    char **command;
} Options;

typedef struct {
    uv_loop_t loop;
    uv_signal_t signals[G_N_ELEMENTS(stop_signals)];
    uv_timer_t stopping;
    uv_process_t command;
    bool embedded;
    Queue *queue;
    Scheduler *scheduler;
    Server *server;
    int status;
} Daemon;

static void options_clear(Options *options)
{
    g_free(options->state_dir);
    g_free(options->socket);
    g_free(options->config);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static bool parse_options(Options *options, int argc, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        { "state-dir", 0, 0, G_OPTION_ARG_FILENAME, &options->state_dir, "Keep results and builds in DIR",
          "DIR" },
        { "socket", 0, 0, G_OPTION_ARG_FILENAME, &options->socket, "Listen at PATH", "PATH" },
        { "config", 0, 0, G_OPTION_ARG_FILENAME, &options->config, "Read settings from FILE", "FILE" },
        { "own-jobs", 0, 0, G_OPTION_ARG_NONE, &options->own_jobs,
          "Wait for the state folder if it is in use, and leave jobs that were queued earlier alone", NULL },
        { "version", 0, 0, G_OPTION_ARG_NONE, &options->version, "Show the version", NULL },
        { 0 },
    };
    for (int i = 1; i < argc && !options->command; i++) {
        if (streq(argv[i], "--")) {
            options->command = argv + i + 1;
            argc = i;
        }
    }
    g_autoptr(GOptionContext) context = g_option_context_new("[-- COMMAND...]");
    g_option_context_set_summary(context,
                                 "Runs measurement jobs that matrixctl submits, and keeps their results.\n"
                                 "Given a command, it lives as long as that command, sets MATRIX_SOCKET\n"
                                 "for it, and exits with its status.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) problem = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &problem))
        return fail(error, ERROR_INPUT, "%s: see matrixd --help", problem->message);
    if (argc > 1 || (options->command && !*options->command))
        return fail(error, ERROR_INPUT, "a command goes after --, as in: matrixd -- matrixctl status");
    if (!options->state_dir)
        options->state_dir = paths_state_dir();
    return true;
}

static int lock_state(const Config *config, bool wait, GError **error)
{
    if (!fs_make_dir(config->jobs_dir, error) || !fs_make_dir(config->sources_dir, error))
        return -1;
    g_autofree char *path = g_build_filename(config->state_dir, "daemon.lock", NULL);
    /* A killed daemon's lock lasts until it has exited, and until a child that it had just forked has begun
     * its program. */
    int fd = fs_lock(path, false);
    for (int64_t deadline = monotonic_ns() + 2 * SECOND_NS;
         fd < 0 && errno == EWOULDBLOCK && !wait && monotonic_ns() < deadline;) {
        g_usleep(G_USEC_PER_SEC / 100);
        fd = fs_lock(path, false);
    }
    if (fd < 0 && errno == EWOULDBLOCK && wait) {
        daemon_log("waiting for the other daemon that is using %s", config->state_dir);
        fd = fs_lock(path, true);
    }
    if (fd < 0 && errno == EWOULDBLOCK)
        fail(error, ERROR_FAILED,
             "another daemon is already using %s: stop it, or choose another --state-dir", config->state_dir);
    else if (fd < 0)
        fail_errno(error, "lock", path);
    return fd;
}

static void on_slow_stop(uv_timer_t *timer)
{
    if (!errands_have_stalled())
        return;
    daemon_log("stopping without waiting any longer for a file system");
    uv_stop(timer->loop);
}

static void stop(Daemon *daemon)
{
    if (daemon->queue)
        uv_timer_start(&daemon->stopping, on_slow_stop, STOP_PATIENCE_MS, STOP_PATIENCE_MS / 10);
    g_clear_pointer(&daemon->server, server_close);
    g_clear_pointer(&daemon->scheduler, scheduler_close);
    g_clear_pointer(&daemon->queue, queue_close);
}

static void on_signal(uv_signal_t *handle, int number)
{
    Daemon *daemon = handle->data;
    if (daemon->embedded && daemon->server)
        uv_process_kill(&daemon->command, number);
    else
        stop(daemon);
}

static void on_command_exit(uv_process_t *process, int64_t status, int signal_number)
{
    Daemon *daemon = process->data;
    daemon->status = signal_number ? 128 + signal_number : (int)status;
    uv_close((uv_handle_t *)process, NULL);
    stop(daemon);
}

static bool start_command(Daemon *daemon, char **command, const char *socket, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(socket, NULL);
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "MATRIX_SOCKET", absolute, true);
    uv_stdio_container_t stdio[3];
    for (int fd = 0; fd < 3; fd++)
        stdio[fd] = (uv_stdio_container_t){ .flags = UV_INHERIT_FD, .data.fd = fd };
    uv_process_options_t options = { .exit_cb = on_command_exit,
                                     .file = command[0],
                                     .args = command,
                                     .env = env,
                                     .stdio_count = 3,
                                     .stdio = stdio };
    daemon->command.data = daemon;
    int problem = uv_spawn(&daemon->loop, &daemon->command, &options);
    daemon->embedded = !problem;
    if (problem)
        uv_close((uv_handle_t *)&daemon->command, NULL);
    return !problem || fail(error, ERROR_INPUT, "cannot run %s: %s", command[0], uv_strerror(problem));
}

/* For systemd's Type=notify. */
static void announce_readiness(void)
{
    static const char message[] = "READY=1";
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    const char *path = g_getenv("NOTIFY_SOCKET");
    size_t length = path ? g_strlcpy(address.sun_path, path, sizeof address.sun_path) : 0;
    g_auto(Fd) fd =
        length && length < sizeof address.sun_path ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (*address.sun_path == '@')
        *address.sun_path = '\0';
    if (fd >= 0)
        sendto(fd, message, strlen(message), MSG_DONTWAIT, (struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
}

static bool start(Daemon *daemon, const Options *options, const Config *config, Store *store, GError **error)
{
    daemon->queue = queue_new(&daemon->loop, store, config, options->own_jobs, error);
    if (!daemon->queue)
        return false;
    daemon->scheduler =
        scheduler_new(&daemon->loop, store, config, options->socket, !options->own_jobs, error);
    if (!daemon->scheduler)
        return false;
    daemon->server =
        server_new(&daemon->loop, options->socket, config, store, daemon->queue, daemon->scheduler, error);
    if (!daemon->server ||
        (options->command && !start_command(daemon, options->command, options->socket, error)))
        return false;
    if (!config->quiet)
        daemon_log("listening at %s, with state in %s", options->socket, config->state_dir);
    announce_readiness();
    return true;
}

/* Returns the status to exit with. */
static int serve(const Options *options, const Config *config, Store *store, GError **error)
{
    /* A thread that is left behind may still signal the loop. */
    static Daemon daemon;
    uv_loop_init(&daemon.loop);
    uv_timer_init(&daemon.loop, &daemon.stopping);
    uv_unref((uv_handle_t *)&daemon.stopping);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
        uv_signal_init(&daemon.loop, &daemon.signals[i]);
        daemon.signals[i].data = &daemon;
        /* Under nohup, a hang-up stays ignored. */
        if (stop_signals[i] != SIGHUP || signal(SIGHUP, SIG_IGN) != SIG_IGN)
            uv_signal_start(&daemon.signals[i], on_signal, stop_signals[i]);
        uv_unref((uv_handle_t *)&daemon.signals[i]);
    }
    if (!start(&daemon, options, config, store, error))
        stop(&daemon);
    uv_run(&daemon.loop, UV_RUN_DEFAULT);
    if (errands_are_pending())
        return daemon.status;

    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        uv_close((uv_handle_t *)&daemon.signals[i], NULL);
    uv_close((uv_handle_t *)&daemon.stopping, NULL);
    uv_run(&daemon.loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon.loop);
    return daemon.status;
}

static int run(Options *options, Config *config, GError **error)
{
    if (paths_is_remote(options->socket)) {
        fail(error, ERROR_INPUT,
             "--socket: the daemon listens at a path on this host; ssh:// is for matrixctl");
        return ERROR_INPUT;
    }
    config->quiet = options->command != NULL;
    g_auto(Fd) lock = lock_state(config, options->own_jobs, error);
    g_autoptr(Store) store = lock >= 0 ? store_open(config->database, error) : NULL;
    if (!store || !upgrade_secrets(store, config, error))
        return ERROR_FAILED;

    g_autoptr(TempDir) private_dir = NULL;
    const char *inherited = g_getenv("MATRIX_SOCKET");
    if (!options->socket && options->command) {
        private_dir = temp_dir_new(error);
        if (!private_dir)
            return ERROR_FAILED;
        options->socket = g_build_filename(private_dir, "socket", NULL);
    } else if (!options->socket) {
        options->socket = inherited && *inherited && !paths_is_remote(inherited) ? g_strdup(inherited)
                                                                                 : paths_user_socket();
    }
    return serve(options, config, store, error);
}

int main(int argc, char **argv)
{
    g_auto(Options) options = { 0 };
    g_autoptr(GError) error = NULL;
    signal(SIGPIPE, SIG_IGN);
    bool parsed = parse_options(&options, argc, argv, &error);
    if (parsed && options.version) {
        puts("matrixd " MATRIX_VERSION);
        return 0;
    }
    g_autoptr(Config) config = parsed ? config_load(options.state_dir, options.config, &error) : NULL;
    int status = 0;
    if (config && executors_configure(config, executor_kinds, &error))
        status = run(&options, config, &error);
    if (error) {
        daemon_log("%s", error->message);
        status = g_error_matches(error, MATRIX_ERROR, ERROR_INPUT) ? ERROR_INPUT : ERROR_FAILED;
    }
    /* A stalled errand is still using the config. */
    if (errands_are_pending())
        _exit(status);
    return status;
}
