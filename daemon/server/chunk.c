#include "daemon/server/chunk.h"

#include <fcntl.h>

#include "schema/journal.h"
#include "schema/logcap.h"
#include "schema/protocol.h"

static Chunk *describe(const char *bytes, size_t size, int64_t next)
{
    Chunk *chunk = chunk_new();
    *chunk = (Chunk){ .data = g_base64_encode((const guchar *)bytes, size), .offset = next };
    return chunk;
}

/* For a file that open() has just refused. */
static Chunk *describe_unopened(const char *path, int64_t offset, GError **error)
{
    if (errno == ENOENT)
        return describe("", 0, MAX(offset, 0));
    fail_errno(error, "read", path);
    return NULL;
}

static GString *read_piece(int fd, const char *path, int64_t start, size_t wanted, GError **error)
{
    g_autoptr(GString) piece = g_string_set_size(g_string_new(NULL), wanted);
    ssize_t size = pread(fd, piece->str, wanted, start);
    if (size >= 0)
        return g_string_truncate(g_steal_pointer(&piece), (size_t)size);
    fail_errno(error, "read", path);
    return NULL;
}

Chunk *chunk_read(const char *path, int64_t offset, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return describe_unopened(path, offset, error);
    int64_t start = MAX(offset, 0);
    g_autoptr(GString) piece = read_piece(fd, path, start, PROTOCOL_CHUNK_BYTES, error);
    return piece ? describe(piece->str, piece->len, start + (int64_t)piece->len) : NULL;
}

/* The length of the piece up to and with its last byte that is among `ends`. */
static size_t length_to_last(const GString *piece, const char *ends)
{
    size_t length = piece->len;
    while (length > 0 && !(piece->str[length - 1] && strchr(ends, piece->str[length - 1])))
        length--;
    return length;
}

/* A secret that was cut in two would be found in neither half. */
static void cut_between_secrets(GString *piece, bool growing)
{
    size_t lines = length_to_last(piece, "\r\n");
    if (piece->len < PROTOCOL_CHUNK_BYTES) {
        g_string_truncate(piece, growing ? lines : piece->len);
        return;
    }
    size_t length = lines ? lines : length_to_last(piece, " \t");
    g_string_truncate(piece, length ? length : piece->len);
}

Chunk *chunk_read_log(const char *path, int64_t offset, bool growing, const Secrets *secrets, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return describe_unopened(path, offset, error);
    /* On a file system without holes, a log shrinks when its stage ends. */
    int64_t end = lseek(fd, 0, SEEK_END), start = CLAMP(offset, 0, end);
    int64_t data = lseek(fd, start, SEEK_DATA), hole = lseek(fd, start, SEEK_HOLE);
    if (data > start) {
        g_autofree char *notice = logcap_notice(data - start);
        return describe(notice, strlen(notice), data);
    }
    size_t wanted = hole > start ? (size_t)MIN(hole - start, PROTOCOL_CHUNK_BYTES) : PROTOCOL_CHUNK_BYTES;
    g_autoptr(GString) piece = read_piece(fd, path, start, wanted, error);
    if (!piece)
        return NULL;
    cut_between_secrets(piece, growing && start + (int64_t)piece->len >= end);
    int64_t next = start + (int64_t)piece->len;
    secrets_mask_bytes(secrets, piece);
    return describe(piece->str, piece->len, next);
}

static void mask_record(const Secrets *secrets, json_t *record)
{
    g_autoptr(json_t) data = json_incref(json_object_get(record, "data"));
    json_object_del(record, "data");
    secrets_mask_json(secrets, record);
    if (!json_is_string(data))
        return;
    size_t size;
    g_autofree guchar *bytes = g_base64_decode(json_string_value(data), &size);
    g_autoptr(GString) file = g_string_new_len((const char *)bytes, (gssize)size);
    if (secrets_mask_bytes(secrets, file)) {
        g_autofree char *masked = g_base64_encode((const guchar *)file->str, file->len);
        json_string_set(data, masked);
    }
    json_object_set(record, "data", data);
}

Chunk *chunk_read_records(const char *path, int64_t offset, const Secrets *secrets, GError **error)
{
    int64_t next = MAX(offset, 0);
    g_autoptr(json_t) records = journal_read(path, &next, PROTOCOL_CHUNK_BYTES, error);
    if (!records)
        return NULL;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(records); i++) {
        mask_record(secrets, json_array_get(records, i));
        g_autofree char *line = json_to_line(json_array_get(records, i));
        g_string_append_c(g_string_append(lines, line), '\n');
    }
    return describe(lines->str, lines->len, next);
}
