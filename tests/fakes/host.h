/* The scripted host. CUDA_FAKE_DIR has a folder for each GPU, named 0, 1 and so on, which may hold:
 *
 *   model      its name                        memory     its bytes
 *   mode       an nvmlComputeMode_t            mig        present if it is split into one instance
 *   foreign    a foreign process: its id, then optionally its name, and `idle`, `graphics` or `mps`
 *   throttle   a mask of reasons, and how many readings show it
 *   driver, cuda   in GPU 0's folder: the driver's version, and its version of CUDA, such as 12080
 *   capped     present if the power cap holds the clocks down all the time
 *   blind      present if NVML cannot say who works   unlisted   present if it lists no process
 *   fast_events   present if events run at half speed    no_compiler   present if PTX cannot be loaded
 *   container  present if NVML is to report process ids of another namespace
 *   linger     present if NVML is to list a process once more after it has ended
 *   processes/PID   locked while that process has a context; its size is what the process has allocated */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { HOST_MAX_PROCESSES = 64 };

typedef struct {
    unsigned pid;
    unsigned long long bytes;
} HostProcess;

/* Good until this thread's next call. */
static inline const char *host_path(int gpu, const char *name)
{
    static __thread char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d/%s", getenv("CUDA_FAKE_DIR"), gpu, name);
    return path;
}

static inline bool host_has(int gpu, const char *name)
{
    return access(host_path(gpu, name), F_OK) == 0;
}

/* Leaves `text` alone if there is no such file. */
static inline void host_read(int gpu, const char *name, char *text, size_t size)
{
    FILE *file = fopen(host_path(gpu, name), "re");
    if (file && fgets(text, (int)size, file))
        text[strcspn(text, "\n")] = '\0';
    if (file)
        fclose(file);
}

static inline unsigned long long host_number(int gpu, const char *name, unsigned long long fallback)
{
    char text[32] = "";
    host_read(gpu, name, text, sizeof text);
    return *text ? strtoull(text, NULL, 0) : fallback;
}

static inline unsigned long long host_memory_bytes(int gpu)
{
    return host_number(gpu, "memory", 1ULL << 34);
}

static inline void host_uuid(int gpu, bool instance, char *text, size_t size)
{
    snprintf(text, size, "%s-%08x-0000-0000-0000-%012x", instance ? "MIG" : "GPU", gpu, instance);
}

/* The GPU that a UUID names, or whose instance it names; or -1. */
static inline int host_find(const char *uuid, bool *instance)
{
    *instance = strncmp(uuid, "MIG-", 4) == 0;
    for (int gpu = 0; host_has(gpu, ""); gpu++) {
        char own[64];
        host_uuid(gpu, *instance, own, sizeof own);
        if (strcmp(own, uuid) == 0)
            return gpu;
    }
    return -1;
}

static inline unsigned host_processes(int gpu, bool lingering, HostProcess processes[HOST_MAX_PROCESSES])
{
    unsigned count = 0;
    if (host_has(gpu, "foreign"))
        processes[count++] = (HostProcess){ (unsigned)host_number(gpu, "foreign", 1), 0 };
    DIR *dir = opendir(host_path(gpu, "processes"));
    for (struct dirent *entry; dir && count < HOST_MAX_PROCESSES && (entry = readdir(dir));) {
        int fd = *entry->d_name == '.' ? -1 : openat(dirfd(dir), entry->d_name, O_RDONLY | O_CLOEXEC);
        if (fd >= 0 &&
            (flock(fd, LOCK_SH | LOCK_NB) < 0 || (lingering && unlinkat(dirfd(dir), entry->d_name, 0) == 0)))
            processes[count++] = (HostProcess){ (unsigned)strtoul(entry->d_name, NULL, 10),
                                                (unsigned long long)lseek(fd, 0, SEEK_END) };
        if (fd >= 0)
            close(fd);
    }
    if (dir)
        closedir(dir);
    return count;
}
