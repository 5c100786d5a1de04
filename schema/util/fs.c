#include "schema/util/fs.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "schema/util/text.h"

enum { MAX_DEPTH = 32, TAIL_BYTES = 8192 };

bool fs_make_dir(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0700) == 0 || fail_errno(error, "create", path);
}

bool fs_make_parent(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return fs_make_dir(parent, error);
}

bool fs_remove(const char *path, GError **error)
{
    if (unlink(path) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return fail_errno(error, "remove", path);
    chmod(path, 0700);
    g_autoptr(GDir) dir = g_dir_open(path, 0, error);
    if (!dir)
        return false;
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        if (!fs_remove(child, error))
            return false;
    }
    return rmdir(path) == 0 || fail_errno(error, "remove", path);
}

bool fs_write_all(int fd, const void *data, size_t size)
{
    for (const char *next = data; size > 0;) {
        ssize_t written = write(fd, next, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return false;
        next += written;
        size -= (size_t)written;
    }
    return true;
}

static bool replace(const char *path, const void *data, size_t size, int mode, GError **error)
{
    if (!fs_make_parent(path, error))
        return false;
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    g_auto(Fd) fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, mode);
    if (fd >= 0 && fs_write_all(fd, data, size) && rename(temporary, path) == 0)
        return true;
    fail_errno(error, "write", path);
    unlink(temporary);
    return false;
}

bool fs_write(const char *path, const void *data, size_t size, GError **error)
{
    return replace(path, data, size, 0666, error);
}

bool fs_write_private(const char *path, const void *data, size_t size, GError **error)
{
    return replace(path, data, size, 0600, error);
}

bool fs_copy(const char *from, const char *to, GError **error)
{
    struct stat status;
    g_auto(Fd) in = open(from, O_RDONLY | O_CLOEXEC);
    if (in < 0 || fstat(in, &status) < 0)
        return fail_errno(error, "read", from);
    if (!fs_make_parent(to, error))
        return false;
    g_auto(Fd) out = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, (status.st_mode & 0777) | 0600);
    if (out < 0)
        return fail_errno(error, "write", to);
    char buffer[65536];
    ssize_t size;
    while ((size = read(in, buffer, sizeof buffer)) > 0)
        if (!fs_write_all(out, buffer, (size_t)size))
            return fail_errno(error, "write", to);
    return size == 0 || fail_errno(error, "read", from);
}

double fs_free_bytes(const char *path, double *total)
{
    struct statvfs disk;
    bool known = statvfs(path, &disk) == 0 && disk.f_blocks;
    *total = known ? (double)disk.f_blocks * (double)disk.f_frsize : 0;
    return known ? (double)(geteuid() ? disk.f_bavail : disk.f_bfree) * (double)disk.f_frsize : G_MAXDOUBLE;
}

bool fs_is_exhausted(const char *path)
{
    double total;
    return fs_free_bytes(path, &total) < 64 << 10;
}

bool fs_sync(const char *path, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || fail_errno(error, "sync", path);
}

static bool list_into(GPtrArray *files, const char *root, const char *name, int depth, GError **error)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    struct stat status;
    if (stat(path, &status) < 0)
        return fail_errno(error, "read", path);
    if (S_ISREG(status.st_mode)) {
        g_ptr_array_add(files, g_strdup(name));
        return true;
    }
    if (!S_ISDIR(status.st_mode))
        return fail(error, ERROR_INPUT, "%s is neither a file nor a folder", path);
    if (depth > MAX_DEPTH)
        return fail(error, ERROR_INPUT, "%s is more than %d folders deep: is it a loop of links?", path,
                    MAX_DEPTH);
    g_autoptr(GDir) dir = g_dir_open(path, 0, error);
    if (!dir)
        return false;
    for (const char *entry; (entry = g_dir_read_name(dir));) {
        if (streq(entry, ".git") || streq(entry, "__pycache__"))
            continue;
        g_autofree char *child = g_build_filename(name, entry, NULL);
        if (!list_into(files, root, child, depth + 1, error))
            return false;
    }
    return true;
}

GPtrArray *fs_list(const char *root, const char *name, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    if (!list_into(files, root, name, 0, error))
        return NULL;
    text_sort(files);
    return g_steal_pointer(&files);
}

char *fs_hash(const char *path, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    guchar buffer[65536];
    ssize_t size = -1;
    while (fd >= 0 && (size = read(fd, buffer, sizeof buffer)) > 0)
        g_checksum_update(sum, buffer, size);
    if (size < 0) {
        fail_errno(error, "read", path);
        return NULL;
    }
    return g_strdup(g_checksum_get_string(sum));
}

int64_t fs_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

char *fs_tail(const char *path, int64_t offset, int lines)
{
    char buffer[TAIL_BYTES];
    int64_t window = fs_size(path) - TAIL_BYTES;
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t end = fd < 0 ? 0 : pread(fd, buffer, sizeof buffer, MAX(offset, window));
    if (end < 0)
        end = 0;
    while (end > 0 && g_ascii_isspace(buffer[end - 1]))
        end--;
    ssize_t start = end;
    while (start > 0 && (buffer[start - 1] != '\n' || --lines > 0))
        start--;
    return g_utf8_make_valid(buffer + start, end - start);
}

char *fs_read_trimmed(const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

bool fs_is_confined(const char *path)
{
    if (!path || !*path || *path == '/')
        return false;
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    return !g_strv_contains((const char *const *)parts, "..");
}

const char *path_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

int fs_lock(const char *path, bool wait)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || flock(fd, LOCK_EX | (wait ? 0 : LOCK_NB)) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

TempDir *temp_dir_new(GError **error)
{
    return g_dir_make_tmp("matrix-XXXXXX", error);
}

void temp_dir_free(TempDir *dir)
{
    if (dir)
        fs_remove(dir, NULL);
    g_free(dir);
}

int64_t fs_modified_ns(const struct stat *status)
{
    return status->st_mtim.tv_sec * SECOND_NS + status->st_mtim.tv_nsec;
}
