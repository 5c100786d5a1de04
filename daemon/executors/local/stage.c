#include "daemon/executors/local/stage.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/executors/disk.h"
#include "daemon/executors/folder.h"
#include "daemon/executors/local/strays.h"
#include "daemon/executors/vault.h"
#include "daemon/store/ingest.h"
#include "schema/job_folder.h"
#include "schema/journal.h"
#include "schema/util/fs.h"
#include "schema/util/paths.h"

/* Little enough that storing it does not keep clients waiting. */
enum { INGEST_BYTES = 128 << 10 };

struct Stage {
    StageHost host;
    Job job;
    char *journal_path;
    Secrets *secrets;
    json_t *ending;
    Lease *lease;
    uv_process_t process;
    uv_pipe_t control; /* the runner's supervisors hold the far end until their tree is gone */
    Strays *strays;
    int64_t stopped_ns; /* when it was told to stop, or should have ended */
    int open_handles, status;
    bool exited, disconnected, suspended, damaged, busy, starved;
};

static void on_closed(uv_handle_t *handle)
{
    Stage *stage = handle->data;
    if (--stage->open_handles > 0)
        return;
    json_decref(stage->ending);
    secrets_free(stage->secrets);
    g_free(stage->journal_path);
    g_free(stage);
}

void stage_free(Stage *stage)
{
    lease_release(stage->lease);
    strays_free(stage->strays);
    uv_close((uv_handle_t *)&stage->process, on_closed);
    uv_close((uv_handle_t *)&stage->control, on_closed);
}

static void on_exited(uv_process_t *process, int64_t status, int signal_number)
{
    Stage *stage = process->data;
    stage->exited = true;
    stage->status = W_EXITCODE((int)status, signal_number);
    stage->starved = fs_is_exhausted(stage->host.config->state_dir);
    stage->stopped_ns = stage->stopped_ns ? stage->stopped_ns : monotonic_ns();
    /* Only a runner that exits by itself has seen its tree end. */
    if (signal_number)
        stage->strays = strays_end(process->loop, stage->host.config, stage->job.id, process->pid,
                                   stage->host.on_gone, stage->host.data);
    stage->host.on_gone(stage->host.data);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    static char unused[16];
    *buffer = uv_buf_init(unused, sizeof unused);
}

static void on_control(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    Stage *stage = stream->data;
    if (size >= 0)
        return;
    uv_read_stop(stream);
    stage->disconnected = true;
    stage->host.on_gone(stage->host.data);
}

Stage *stage_start(const StageHost *host, const Job *job, const Submission *published, Lease *lease,
                   GError **error)
{
    int gpu_lock = lease ? lease->lock_fd : -1;
    g_autofree char *dir = folder_of(host->config, job->id, 0);
    g_autofree char *log_path = g_build_filename(dir, "log", NULL);
    g_autoptr(Submission) submission = folder_submission(host->config, job->id, published, error);
    bool prepared = submission && folder_prepare(host->config, job, submission,
                                                 gpu_lock >= 0 ? lease->device : NULL, error);
    g_auto(Fd) log = prepared ? open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    if (log < 0) {
        if (prepared)
            fail_errno(error, "open", log_path);
        lease_release(lease);
        return NULL;
    }
    Stage *stage = g_new(Stage, 1);
    *stage = (Stage){ .host = *host,
                      .job = *job,
                      .journal_path = journal_path(dir, job->attempt),
                      .secrets = folder_secrets(host->config, job->id),
                      .open_handles = 2,
                      .lease = lease,
                      .busy = lease && gpu_lock < 0 };
    uv_pipe_init(host->loop, &stage->control, false);
    stage->process.data = stage->control.data = stage;

    g_autofree char *program = paths_program("matrix-run");
    g_autofree char *tag = strays_tag(host->config, job->id);
    g_auto(GStrv) env =
        g_environ_setenv(vault_environment(host->config, submission), JOB_TAG_VARIABLE, tag, true);
    char *args[] = { program, job->state == JOB_BUILDING ? "build" : "measure", dir, "3", NULL };
    uv_stdio_container_t stdio[] = {
        { .flags = UV_IGNORE },
        { .flags = UV_INHERIT_FD, .data.fd = log },
        { .flags = UV_INHERIT_FD, .data.fd = log },
        { .flags = UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE,
          .data.stream = (uv_stream_t *)&stage->control },
        { .flags = UV_INHERIT_FD, .data.fd = host->lock_fd },
        { .flags = gpu_lock >= 0 ? UV_INHERIT_FD : UV_IGNORE, .data.fd = gpu_lock },
    };
    uv_process_options_t options = { .exit_cb = on_exited,
                                     .file = program,
                                     .args = args,
                                     .env = env,
                                     .cwd = dir,
                                     .flags = UV_PROCESS_DETACHED,
                                     .stdio_count = G_N_ELEMENTS(stdio),
                                     .stdio = stdio };
    int problem = uv_spawn(host->loop, &stage->process, &options);
    if (problem) {
        stage_free(stage);
        return fail_null(error, ERROR_FAILED, "cannot start %s: %s", program, uv_strerror(problem));
    }
    uv_read_start((uv_stream_t *)&stage->control, on_allocate, on_control);
    return stage;
}

const Job *stage_job(const Stage *stage)
{
    return &stage->job;
}

bool stage_is_busy(const Stage *stage)
{
    return stage->busy;
}

void stage_stop(Stage *stage)
{
    uv_os_fd_t fd;
    stage->stopped_ns = stage->stopped_ns ? stage->stopped_ns : monotonic_ns();
    if (uv_fileno((uv_handle_t *)&stage->control, &fd) == 0)
        shutdown(fd, SHUT_WR);
}

void stage_suspend(Stage *stage, bool suspended)
{
    char order = suspended ? CONTROL_SUSPEND : CONTROL_RESUME;
    if (suspended != stage->suspended)
        uv_try_write((uv_stream_t *)&stage->control, &(uv_buf_t){ .base = &order, .len = 1 }, 1);
    stage->suspended = suspended;
}

bool stage_is_gone(const Stage *stage)
{
    return stage->exited && stage->disconnected && strays_are_gone(stage->strays);
}

bool stage_lingers(const Stage *stage)
{
    return !stage_is_gone(stage) && stage->stopped_ns && monotonic_ns() - stage->stopped_ns > 3 * SECOND_NS;
}

bool stage_was_starved(const Stage *stage)
{
    const json_t *failure = json_object_get(stage->ending, "error");
    return stage->starved || (failure && !disk_check_room(stage->host.config, NULL)) ||
           streq(json_get_text(failure, "cause"), "full_disk");
}

json_t *stage_ingest(Stage *stage, Store *store, GError **error)
{
    if (stage->damaged)
        return json_array();
    int64_t offset = stage->job.journal_offset;
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) records = journal_read(stage->journal_path, &offset, INGEST_BYTES, &problem);
    if (!records) {
        stage->damaged = true;
        json_decref(stage->ending);
        stage->ending = json_pack("{s{so}}", "error", "message", json_text(problem->message));
        stage_stop(stage);
        return json_array();
    }
    secrets_mask_json(stage->secrets, records);
    if (json_array_size(records) && !ingest_records(store, stage->job.id, records, offset, error))
        return NULL;
    stage->job.journal_offset = offset;
    for (size_t i = 0; i < json_array_size(records); i++) {
        const char *type = json_get_text(json_array_get(records, i), "type");
        stage->busy = stage->busy || streq(type, "busy");
        if (!stage->ending && streq(type, "end")) {
            stage->ending = json_incref(json_array_get(records, i));
            stage->stopped_ns = monotonic_ns();
        }
    }
    return g_steal_pointer(&records);
}

const json_t *stage_ending(const Stage *stage)
{
    return stage->ending;
}

int stage_status(const Stage *stage)
{
    return stage->status;
}
