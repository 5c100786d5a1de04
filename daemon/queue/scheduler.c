/* Fetching, pinning, bisecting and notifying all take long, and a client can do them. So each open run gets a
 * matrix-agent, which is an ordinary client. The database says how far a run has got, so after a restart a
 * new agent goes on from there.
 *
 * The timer is on the wall clock, so it holds through a suspend. It also wakes when the clock is set. */
#include "daemon/queue/scheduler.h"

#include <inttypes.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "daemon/executors/errand.h"
#include "daemon/store/schedules.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

/* A moment of 0 would stop the timer. */
enum { RETRY_S = 10, LONG_AGO = 1 };

struct Scheduler {
    uv_poll_t poll;
    int timer_fd;
    Store *store;
    char *socket;
    bool active;
    GPtrArray *agents;
};

typedef struct {
    uv_process_t process;
    Scheduler *scheduler;
    int64_t run;
} Agent;

static void set_timer(const Scheduler *scheduler, int64_t moment)
{
    timerfd_settime(scheduler->timer_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
                    &(struct itimerspec){ .it_value.tv_sec = moment }, NULL);
}

void scheduler_wake(Scheduler *scheduler)
{
    if (scheduler->active)
        set_timer(scheduler, LONG_AGO);
}

static void give_up(Scheduler *scheduler, int64_t run, const char *how)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *detail = g_strconcat("the run's matrix-agent ", how, ": see the daemon's log", NULL);
    if (schedules_end_run(scheduler->store, run, RUN_FAILURE, detail, &error))
        return;
    daemon_log("%s", error->message);
    set_timer(scheduler, time(NULL) + RETRY_S);
}

static void on_agent_exit(uv_process_t *process, int64_t status, int signal_number)
{
    Agent *agent = (Agent *)process;
    g_autofree char *how = text_wait_status(W_EXITCODE((int)status, signal_number));
    g_ptr_array_remove(agent->scheduler->agents, agent);
    give_up(agent->scheduler, agent->run, how);
    uv_close((uv_handle_t *)process, free_with_handle);
}

static void start_agent(Scheduler *scheduler, int64_t run)
{
    EACH(const Agent, other, scheduler->agents)
        if (other->run == run)
            return;
    g_autofree char *program = paths_program("matrix-agent");
    g_autofree char *id = g_strdup_printf("%" PRId64, run);
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "MATRIX_SOCKET", scheduler->socket, true);
    char *args[] = { program, id, NULL };
    uv_stdio_container_t stdio[] = { { .flags = UV_IGNORE },
                                     { .flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO },
                                     { .flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO } };
    uv_process_options_t options = { .exit_cb = on_agent_exit,
                                     .file = program,
                                     .args = args,
                                     .env = env,
                                     .cwd = "/",
                                     .flags = UV_PROCESS_DETACHED,
                                     .stdio_count = G_N_ELEMENTS(stdio),
                                     .stdio = stdio };
    Agent *agent = g_new(Agent, 1);
    *agent = (Agent){ .scheduler = scheduler, .run = run };
    int problem = uv_spawn(scheduler->poll.loop, &agent->process, &options);
    if (!problem) {
        g_ptr_array_add(scheduler->agents, agent);
        return;
    }
    daemon_log("cannot start %s: %s", program, uv_strerror(problem));
    give_up(scheduler, run, "could not be started");
    uv_close((uv_handle_t *)&agent->process, free_with_handle);
}

static void on_due(uv_poll_t *poll, int status, int events)
{
    Scheduler *scheduler = (Scheduler *)poll;
    /* Setting the timer again does not clear the news that the clock was set; reading it does. */
    uint64_t expirations;
    G_GNUC_UNUSED ssize_t size = read(scheduler->timer_fd, &expirations, sizeof expirations);
    if (!scheduler->active)
        return;
    g_autoptr(GError) error = NULL;
    /* time() can lag the timer by a tick. */
    int64_t now = g_get_real_time() / G_USEC_PER_SEC, next = 0;
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(int64_t));
    if (!schedules_correct(scheduler->store, now, &error) ||
        !schedules_start_due(scheduler->store, now, &next, &error) ||
        !schedules_open_runs(scheduler->store, runs, &error)) {
        daemon_log("%s", error->message);
        next = now + RETRY_S;
    }
    set_timer(scheduler, next);
    for (guint i = 0; i < runs->len; i++)
        start_agent(scheduler, g_array_index(runs, int64_t, i));
}

Scheduler *scheduler_new(uv_loop_t *loop, Store *store, const Config *config, const char *socket, bool active,
                         GError **error)
{
    if (!schedules_correct(store, time(NULL), error))
        return NULL;
    int timer_fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
    if (timer_fd < 0)
        return fail_null(error, ERROR_FAILED, "cannot create a timer: %s", g_strerror(errno));
    Scheduler *scheduler = g_new(Scheduler, 1);
    *scheduler = (Scheduler){ .timer_fd = timer_fd,
                              .store = store,
                              .socket = g_canonicalize_filename(socket, NULL),
                              .active = active,
                              .agents = g_ptr_array_new() };
    uv_poll_init(loop, &scheduler->poll, timer_fd);
    uv_poll_start(&scheduler->poll, UV_READABLE, on_due);
    scheduler_wake(scheduler);
    return scheduler;
}

static void on_closed(uv_handle_t *handle)
{
    Scheduler *scheduler = (Scheduler *)handle;
    close(scheduler->timer_fd);
    g_ptr_array_unref(scheduler->agents);
    g_free(scheduler->socket);
    g_free(scheduler);
}

void scheduler_close(Scheduler *scheduler)
{
    EACH(Agent, agent, scheduler->agents) {
        kill(-agent->process.pid, SIGTERM);
        uv_close((uv_handle_t *)&agent->process, free_with_handle);
    }
    uv_close((uv_handle_t *)&scheduler->poll, on_closed);
}
