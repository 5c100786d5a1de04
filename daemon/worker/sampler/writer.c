#include "daemon/worker/sampler/writer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/worker/keeper.h"

SampleLog *sample_log;

bool writer_is_worker(const SampleLog *log)
{
    const char *keeper = getenv(KEEPER_VARIABLE);
    return getppid() == (keeper ? strtol(keeper, NULL, 10) : log->runner);
}

void writer_open(void)
{
    const char *path = getenv(SAMPLE_LOG_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    SampleLog *log = mmap(NULL, SAMPLE_LOG_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (log != MAP_FAILED && !(log->whole_process && writer_is_worker(log)))
        sample_log = log;
}

void *writer_reserve(size_t size_bytes)
{
    size_bytes = (size_bytes + 7) / 8 * 8;
    uint64_t offset = atomic_fetch_add(&sample_log->used_bytes, size_bytes);
    if (offset + size_bytes > SAMPLE_LOG_BYTES - sizeof *sample_log)
        return NULL;
    EntryHead *head = (EntryHead *)&sample_log->entries[offset / 8];
    head->size_bytes = (uint32_t)size_bytes;
    head->pid = getpid();
    return head;
}

void writer_finish(EntryHead *head, EntryType type)
{
    atomic_store(&head->type, type);
}

uint64_t writer_era(void)
{
    return (uint64_t)atomic_load(&sample_log->generation) << 32 | (uint32_t)getpid();
}
