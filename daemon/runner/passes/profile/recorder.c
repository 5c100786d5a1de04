/* The log is in memory, so that no disk, full or remote, has a part in it. */
#include "daemon/runner/passes/profile/recorder.h"

#include <sys/mman.h>

#include "daemon/runner/job/attempt.h"
#include "daemon/runner/process/child.h"
#include "daemon/worker/sampler/log.h"
#include "schema/util/paths.h"

struct Recorder {
    int fd;
    SampleLog *log;
};

static const size_t capacity_bytes = SAMPLE_LOG_BYTES - sizeof(SampleLog);

static char *link_path(const PlacedVariant *placed)
{
    return g_strdup_printf("%s/samples-%03u", placed->attempt->scratch_dir, placed->position);
}

static bool instrument(const PlacedVariant *placed, Launch *launch, GError **error)
{
    g_autofree char *library = paths_library("libmatrix-sampler.so");
    g_autofree char *path = link_path(placed);
    launch->env = environ_preload(launch->env, library);
    launch_set(launch, SAMPLE_LOG_VARIABLE, path);
    return true;
}

const Purpose for_profiling = { .name = "profile", .instrument = instrument };

Recorder *recorder_new(const PlacedVariant *placed, GError **error)
{
    g_auto(Fd) fd = memfd_create("samples", MFD_CLOEXEC);
    g_autofree char *path = link_path(placed);
    g_autofree char *target = g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
    SampleLog *log = MAP_FAILED;
    if (fd >= 0 && ftruncate(fd, SAMPLE_LOG_BYTES) == 0 && symlink(target, path) == 0)
        log = mmap(NULL, SAMPLE_LOG_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (log == MAP_FAILED)
        return fail_null(error, ERROR_FAILED, "cannot make room for samples: %s", g_strerror(errno));
    log->runner = getpid();
    log->whole_process = workload_kind(placed)->whole_process;
    log->calling = log->whole_process;
    log->period_ns = MILLISECOND_NS;
    Recorder *recorder = g_new(Recorder, 1);
    *recorder = (Recorder){ fd_steal(&fd), log };
    return recorder;
}

void recorder_free(Recorder *recorder)
{
    if (!recorder)
        return;
    munmap(recorder->log, SAMPLE_LOG_BYTES);
    close(recorder->fd);
    g_free(recorder);
}

void recorder_reset(Recorder *recorder, int64_t period_ns)
{
    SampleLog *log = recorder->log;
    memset(log->entries, 0, MIN(log->used_bytes, capacity_bytes));
    memset(log->stamps, 0, sizeof log->stamps);
    log->period_ns = (int)period_ns;
    log->used_bytes = 0;
    log->generation++;
}

bool recorder_read(const Recorder *recorder, const EntryReader *reader, GError **error)
{
    const SampleLog *log = recorder->log;
    size_t used_bytes = log->used_bytes;
    if (log->lacks_unwinder)
        return fail(error, ERROR_FAILED, "libunwind.so.8 does not load: install libunwind%s",
                    reader->view ? " in the image" : "");
    if (used_bytes > capacity_bytes)
        return fail(error, ERROR_FAILED, "its samples do not fit in %d MiB", SAMPLE_LOG_BYTES >> 20);
    reader->samples->unread_python = log->unread_python;
    entries_read(reader, log->entries, used_bytes);
    return true;
}
