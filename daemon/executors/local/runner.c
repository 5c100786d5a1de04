#include "daemon/executors/local/runner.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/executors/folder.h"
#include "daemon/executors/strays.h"
#include "daemon/executors/vault.h"
#include "schema/journal.h"
#include "schema/util/fs.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

struct Runner {
    uv_process_t process;
    uv_pipe_t control; /* the runner's supervisors hold the far end until their tree is gone */
    const QueueContext *context;
    int64_t job, attempt;
    RunnerState state;
    Strays *strays;
    int open_handles;
    bool disconnected, suspended;
};

static void on_closed(uv_handle_t *handle)
{
    Runner *runner = handle->data;
    runner->open_handles--;
    if (runner->open_handles > 0)
        return;
    g_free(runner->state.fate);
    g_free(runner);
}

void runner_free(Runner *runner)
{
    if (!runner)
        return;
    strays_free(runner->strays);
    uv_close((uv_handle_t *)&runner->process, on_closed);
    uv_close((uv_handle_t *)&runner->control, on_closed);
}

static void on_exited(uv_process_t *process, int64_t status, int signal_number)
{
    Runner *runner = process->data;
    g_autofree char *how = text_wait_status(W_EXITCODE((int)status, signal_number));
    runner->state.fate = g_strconcat("matrix-run ", how, NULL);
    runner->state.was_starved = fs_is_exhausted(runner->context->config->state_dir);
    /* Only a runner that exits by itself has seen its tree end. */
    if (signal_number)
        runner->strays = strays_end(runner->context, runner->job, runner->attempt, process->pid);
    runner->context->wake(runner->context->queue);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    static char unused[16];
    *buffer = uv_buf_init(unused, sizeof unused);
}

static void on_control(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    Runner *runner = stream->data;
    if (size >= 0)
        return;
    uv_read_stop(stream);
    runner->disconnected = true;
    runner->context->wake(runner->context->queue);
}

static uv_stdio_container_t inherit(int fd)
{
    return (uv_stdio_container_t){ .flags = fd >= 0 ? UV_INHERIT_FD : UV_IGNORE, .data.fd = fd };
}

Runner *runner_start(const Stage *stage, const Submission *submission, int lock_fd, GError **error)
{
    const Job *job = &stage->job;
    g_autofree char *dir = folder_of(stage->config, job->id, 0);
    g_autofree char *program = paths_program("matrix-run");
    g_autofree char *tag = strays_tag(stage->config, job->id, job->attempt);
    g_auto(GStrv) env =
        g_environ_setenv(vault_environment(stage->config, submission), JOB_TAG_VARIABLE, tag, true);
    /* uv_spawn() waits until the child has begun its program, so a shell enters an executor's folder and
     * opens the log there. Other jobs do without, since a shell would alter the environment of `ab`'s caller.
     */
    bool is_shared = job->executor != NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (is_shared)
        strv_add(words, "/bin/sh", "-c",
                 "cd \"$2\" && unset PWD OLDPWD && exec \"$0\" \"$@\" >>" JOB_LOG " 2>&1");
    strv_add(words, program, job->state == JOB_BUILDING ? "build" : "measure", dir, "3");
    g_auto(GStrv) args = g_strv_builder_end(words);
    g_autofree char *log_path = g_build_filename(dir, JOB_LOG, NULL);
    g_auto(Fd) log = is_shared ? -1 : open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);

    Runner *runner = g_new(Runner, 1);
    *runner =
        (Runner){ .context = stage->context, .job = job->id, .attempt = job->attempt, .open_handles = 2 };
    uv_pipe_init(stage->context->loop, &runner->control, false);
    runner->process.data = runner->control.data = runner;
    uv_stdio_container_t stdio[] = {
        inherit(-1),
        inherit(log),
        inherit(log),
        { .flags = UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE,
          .data.stream = (uv_stream_t *)&runner->control },
        inherit(lock_fd),
        inherit(stage->lease ? stage->lease->lock_fd : -1),
    };
    uv_process_options_t options = { .exit_cb = on_exited,
                                     .file = args[0],
                                     .args = args,
                                     .env = env,
                                     .cwd = is_shared ? "/" : dir,
                                     .flags = UV_PROCESS_DETACHED,
                                     .stdio_count = G_N_ELEMENTS(stdio),
                                     .stdio = stdio };
    int problem = uv_spawn(stage->context->loop, &runner->process, &options);
    if (problem) {
        runner_free(runner);
        return fail_null(error, ERROR_FAILED, "cannot start %s: %s", args[0], uv_strerror(problem));
    }
    uv_read_start((uv_stream_t *)&runner->control, on_allocate, on_control);
    return runner;
}

const RunnerState *runner_state(Runner *runner)
{
    if (!runner->state.gone_ns && runner->state.fate && runner->disconnected &&
        strays_are_gone(runner->strays))
        runner->state.gone_ns = monotonic_ns();
    return &runner->state;
}

void runner_stop(Runner *runner)
{
    uv_os_fd_t fd;
    runner->state.is_stopping = true;
    if (uv_fileno((uv_handle_t *)&runner->control, &fd) == 0)
        shutdown(fd, SHUT_WR);
}

void runner_kill(Runner *runner)
{
    /* Its supervisors are in its group, whose id is not given to another while one of them is left. */
    if (!runner->disconnected)
        kill(-runner->process.pid, SIGKILL);
}

void runner_suspend(Runner *runner, bool suspended)
{
    char order = suspended ? CONTROL_SUSPEND : CONTROL_RESUME;
    if (suspended != runner->suspended)
        uv_try_write((uv_stream_t *)&runner->control, &(uv_buf_t){ .base = &order, .len = 1 }, 1);
    runner->suspended = suspended;
}
