#include "daemon/executors/keeper.h"

#include "schema/lease_folder.h"
#include "schema/util/paths.h"

struct Keeper {
    uv_process_t process;
    uv_pipe_t control;
    const QueueContext *context;
    KeeperState state;
    int open_handles;
    bool is_let_go;
};

static void on_closed(uv_handle_t *handle)
{
    Keeper *keeper = handle->data;
    keeper->open_handles--;
    if (keeper->open_handles == 0)
        g_free(keeper);
}

void keeper_free(Keeper *keeper)
{
    if (!keeper)
        return;
    uv_close((uv_handle_t *)&keeper->process, on_closed);
    uv_close((uv_handle_t *)&keeper->control, on_closed);
}

static void on_exited(uv_process_t *process, int64_t status, int signal_number)
{
    Keeper *keeper = process->data;
    keeper->state.has_exited = true;
    keeper->state.has_finished = status == 0 && !signal_number;
    keeper->context->wake(keeper->context->queue);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    static char unused;
    *buffer = uv_buf_init(&unused, 1);
}

static void on_control(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    Keeper *keeper = stream->data;
    if (size == 0)
        return;
    uv_read_stop(stream);
    keeper->state.has_prepared = size > 0;
    keeper->context->wake(keeper->context->queue);
}

Keeper *keeper_start(const QueueContext *context, const char *dir, bool is_successor, int folder_lock_fd,
                     int device_lock_fd, GError **error)
{
    g_autofree char *program = paths_program("matrix-run");
    Keeper *keeper = g_new(Keeper, 1);
    *keeper = (Keeper){ .context = context, .open_handles = 2 };
    uv_pipe_init(context->loop, &keeper->control, false);
    keeper->process.data = keeper->control.data = keeper;
    uv_stdio_container_t stdio[] = {
        [KEEPER_CONTROL_FD] = { .flags = UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE,
                                .data.stream = (uv_stream_t *)&keeper->control },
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
    int problem = uv_spawn(context->loop, &keeper->process, &options);
    if (problem) {
        keeper_free(keeper);
        return fail_null(error, ERROR_FAILED, "cannot start %s: %s", program, uv_strerror(problem));
    }
    uv_read_start((uv_stream_t *)&keeper->control, on_allocate, on_control);
    return keeper;
}

const KeeperState *keeper_state(const Keeper *keeper)
{
    return &keeper->state;
}

void keeper_let_go(Keeper *keeper)
{
    if (!keeper->is_let_go)
        uv_try_write((uv_stream_t *)&keeper->control, &(uv_buf_t){ .base = "", .len = 1 }, 1);
    keeper->is_let_go = true;
}
