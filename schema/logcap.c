#include "schema/logcap.h"

#include <fcntl.h>

#include "schema/util/fs.h"
#include "schema/util/text.h"

enum { BLOCK_BYTES = 4096 };

static int64_t half_of(int64_t max_bytes)
{
    return MAX(max_bytes / 2 / BLOCK_BYTES - 1, 1) * BLOCK_BYTES;
}

char *logcap_notice(int64_t dropped_bytes)
{
    g_autofree char *amount = text_quantity((double)dropped_bytes, "bytes");
    return g_strdup_printf("\n== %s of the log are left out here: see max_log in the daemon's config\n",
                           amount);
}

bool logcap_punch(const char *path, int64_t max_bytes)
{
    int64_t size = fs_size(path), half = half_of(max_bytes);
    g_auto(Fd) fd = size > max_bytes ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    return fd < 0 || (fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, half,
                                (size - 2 * half) / BLOCK_BYTES * BLOCK_BYTES) == 0 &&
                      lseek(fd, 0, SEEK_HOLE) < size);
}

void logcap_compact(const char *path, int64_t max_bytes)
{
    int64_t size = fs_size(path), half = half_of(max_bytes);
    g_auto(Fd) fd = size > max_bytes && size > 2 * half + BLOCK_BYTES ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    g_autofree char *tail = g_malloc((size_t)half);
    g_autofree char *notice = logcap_notice(size - 2 * half);
    if (pread(fd, tail, (size_t)half, size - half) == half && ftruncate(fd, half) == 0 &&
        lseek(fd, half, SEEK_SET) == half && fs_write_all(fd, notice, strlen(notice)))
        fs_write_all(fd, tail, (size_t)half);
}

void logcap_trim(const char *path, int64_t max_bytes)
{
    if (!logcap_punch(path, max_bytes))
        logcap_compact(path, max_bytes);
}
