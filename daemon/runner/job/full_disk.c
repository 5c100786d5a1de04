#include "daemon/runner/job/full_disk.h"

#include <sys/mman.h>

#include "schema/util/fs.h"

struct FullDisk {
    const char *dirs[2];
    const char *_Atomic full;
    _Atomic bool failed;
};

FullDisk *full_disk_new(const char *job_dir, const char *cache_dir, GError **error)
{
    FullDisk *full_disk =
        mmap(NULL, sizeof *full_disk, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (full_disk == MAP_FAILED)
        return fail_null(error, ERROR_FAILED, "cannot map memory: %s", g_strerror(errno));
    *full_disk = (FullDisk){ .dirs = { job_dir, cache_dir } };
    return full_disk;
}

void full_disk_free(FullDisk *full_disk)
{
    if (full_disk)
        munmap(full_disk, sizeof *full_disk);
}

void full_disk_look(FullDisk *full_disk)
{
    for (size_t i = 0; !full_disk->full && i < G_N_ELEMENTS(full_disk->dirs); i++)
        if (fs_is_exhausted(full_disk->dirs[i]))
            full_disk->full = full_disk->dirs[i];
}

void full_disk_note_failure(FullDisk *full_disk)
{
    full_disk->failed = true;
    full_disk_look(full_disk);
}

const char *full_disk_suspect(const FullDisk *full_disk)
{
    return full_disk->failed ? full_disk->full : NULL;
}
