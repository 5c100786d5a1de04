#include "daemon/server/chunk.h"

#include <fcntl.h>

#include "schema/logcap.h"
#include "schema/protocol.h"

static json_t *describe(const void *bytes, size_t size, int64_t next)
{
    g_autofree char *data = g_base64_encode(bytes, size);
    return json_pack("{ss sI}", "data", data, "offset", (json_int_t)next);
}

static json_t *read_piece(const char *path, int64_t offset, bool is_log, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    /* On a file system without holes, a log shrinks when its stage ends. */
    int64_t end = is_log && fd >= 0 ? lseek(fd, 0, SEEK_END) : INT64_MAX, start = CLAMP(offset, 0, end);
    int64_t data = is_log ? lseek(fd, start, SEEK_DATA) : -1,
            hole = is_log ? lseek(fd, start, SEEK_HOLE) : -1;
    if (data > start) {
        g_autofree char *notice = logcap_notice(data - start);
        return describe(notice, strlen(notice), data);
    }
    size_t wanted = hole > start ? (size_t)MIN(hole - start, PROTOCOL_CHUNK_BYTES) : PROTOCOL_CHUNK_BYTES;
    g_autofree guchar *bytes = g_malloc(wanted);
    ssize_t size = fd < 0 ? (errno == ENOENT || errno == EBADF ? 0 : -1) : pread(fd, bytes, wanted, start);
    return size >= 0 || fail_errno(error, "read", path) ? describe(bytes, (size_t)size, start + size) : NULL;
}

json_t *chunk_read(const char *path, int64_t offset, GError **error)
{
    return read_piece(path, offset, false, error);
}

json_t *chunk_read_log(const char *path, int64_t offset, GError **error)
{
    return read_piece(path, offset, true, error);
}
