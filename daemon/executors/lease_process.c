#include "daemon/executors/lease_process.h"

#include "schema/lease_folder.h"
#include "schema/util/paths.h"

struct LeaseProcess {
    uv_process_t handle;
    uv_pipe_t control;
    const QueueContext *context;
    LeaseProcessState state;
    int open_handles;
    bool is_let_go;
};

static void on_closed(uv_handle_t *handle)
{
    LeaseProcess *process = handle->data;
    process->open_handles--;
    if (process->open_handles == 0)
        g_free(process);
}

void lease_process_free(LeaseProcess *process)
{
    if (!process)
        return;
    uv_close((uv_handle_t *)&process->handle, on_closed);
    uv_close((uv_handle_t *)&process->control, on_closed);
}

static void on_exited(uv_process_t *handle, int64_t status, int signal_number)
{
    LeaseProcess *process = handle->data;
    process->state.has_exited = true;
    process->state.has_finished = status == 0 && !signal_number;
    process->context->wake(process->context->queue);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    static char unused;
    *buffer = uv_buf_init(&unused, 1);
}

static void on_control(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    LeaseProcess *process = stream->data;
    if (size == 0)
        return;
    uv_read_stop(stream);
    process->state.has_prepared = size > 0;
    process->context->wake(process->context->queue);
}

LeaseProcess *lease_process_start(const QueueContext *context, const char *dir, bool is_successor,
                                  int folder_lock_fd, int device_lock_fd, GError **error)
{
    g_autofree char *program = paths_program("matrix-run");
    LeaseProcess *process = g_new(LeaseProcess, 1);
    *process = (LeaseProcess){ .context = context, .open_handles = 2 };
    uv_pipe_init(context->loop, &process->control, false);
    process->handle.data = process->control.data = process;
    uv_stdio_container_t stdio[] = {
        [LEASE_CONTROL_FD] = { .flags = UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE,
                               .data.stream = (uv_stream_t *)&process->control },
        { .flags = UV_INHERIT_FD, .data.fd = folder_lock_fd },
        { .flags = device_lock_fd >= 0 ? UV_INHERIT_FD : UV_IGNORE, .data.fd = device_lock_fd },
    };
    uv_process_options_t options = { .exit_cb = on_exited,
                                     .file = program,
                                     .args = (char *[]){ program, is_successor ? "restore" : "lease",
                                                         (char *)dir, NULL },
                                     .cwd = "/",
                                     .flags = UV_PROCESS_DETACHED,
                                     .stdio_count = G_N_ELEMENTS(stdio),
                                     .stdio = stdio };
    int problem = uv_spawn(context->loop, &process->handle, &options);
    if (problem) {
        lease_process_free(process);
        return fail_null(error, ERROR_FAILED, "cannot start %s: %s", program, uv_strerror(problem));
    }
    uv_read_start((uv_stream_t *)&process->control, on_allocate, on_control);
    return process;
}

const LeaseProcessState *lease_process_state(const LeaseProcess *process)
{
    return &process->state;
}

void lease_process_let_go(LeaseProcess *process)
{
    if (!process->is_let_go)
        uv_try_write((uv_stream_t *)&process->control, &(uv_buf_t){ .base = "", .len = 1 }, 1);
    process->is_let_go = true;
}
