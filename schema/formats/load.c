#include "schema/formats/load.h"

#include <fcntl.h>

#include "schema/util/fs.h"

enum { MAX_FILE_BYTES = 1 << 30 };

/* UTF-8 without a byte-order mark. Takes `bytes`. */
static GString *to_text(const char *path, GString *bytes, GError **error)
{
    if (g_str_has_prefix(bytes->str, "\xef\xbb\xbf"))
        return g_string_erase(bytes, 0, 3);
    if (!g_str_has_prefix(bytes->str, "\xff\xfe") && !g_str_has_prefix(bytes->str, "\xfe\xff"))
        return bytes;
    size_t size;
    g_autofree char *text = g_convert(bytes->str, (gssize)bytes->len, "UTF-8", "UTF-16", NULL, &size, NULL);
    g_string_free(bytes, true);
    return text ? g_string_new_len(text, (gssize)size)
                : fail_null(error, ERROR_INPUT, "%s: the file is truncated or invalid UTF-16", path);
}

GString *load_text(const char *path, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    return load_rest(path, fd, NULL, error);
}

GString *load_rest(const char *path, int fd, const GString *start, GError **error)
{
    g_autoptr(GString) bytes = start ? g_string_new_len(start->str, (gssize)start->len) : g_string_new(NULL);
    char buffer[65536];
    ssize_t size = -1;
    bool fits = fs_size(path) < MAX_FILE_BYTES;
    while (fits && fd >= 0 && (size = read(fd, buffer, sizeof buffer)) > 0) {
        fits = bytes->len + (size_t)size < MAX_FILE_BYTES;
        if (fits)
            g_string_append_len(bytes, buffer, size);
    }
    if (!fits)
        return fail_null(error, ERROR_INPUT, "%s: the file is past the limit of 1 GiB: split it", path);
    if (size < 0)
        return fail_null(error, ERROR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    return to_text(path, g_steal_pointer(&bytes), error);
}
