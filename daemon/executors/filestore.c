/* A stored file is read-only, but that does not stop root. So it is also given a fixed time of writing, and
 * one that has another is not trusted. */
#include "daemon/executors/filestore.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "schema/util/fs.h"

enum { STORED_TIME = 1000000000 };

static mode_t mode_of(bool executable)
{
    return executable ? 0500 : 0400;
}

static char *stored_path(const char *root, const char *sha256, bool executable)
{
    return g_strdup_printf("%s/files/%s%s", root, sha256, executable ? ".x" : "");
}

static bool is_intact(const struct stat *status)
{
    return status->st_mtime == STORED_TIME && !(status->st_mode & S_IWUSR);
}

bool filestore_link(const char *root, const char *sha256, bool executable, const char *path)
{
    struct stat status;
    g_autofree char *stored = stored_path(root, sha256, executable);
    return stat(stored, &status) == 0 && is_intact(&status) &&
           (status.st_mode & 0777) == mode_of(executable) && fs_make_parent(path, NULL) &&
           link(stored, path) == 0;
}

/* Sharing only saves room: where it fails, as without hard links, the job keeps its own copy. */
static bool store(const char *root, const char *path, const char *sha256, bool executable, GError **error)
{
    g_autofree char *stored = stored_path(root, sha256, executable);
    g_autofree char *spare = g_strdup_printf("%s.%08x", path, g_random_int());
    if (filestore_link(root, sha256, executable, spare))
        return (rename(spare, path) == 0 || fail_errno(error, "replace", path)) && fs_remove(spare, error);
    const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = STORED_TIME } };
    if (utimensat(AT_FDCWD, path, times, 0) < 0 || chmod(path, mode_of(executable)) < 0)
        return fail_errno(error, "store", path);
    if (!fs_sync(path, error) || !fs_make_parent(stored, error))
        return false;
    if (link(path, spare) == 0)
        rename(spare, stored);
    return fs_remove(spare, error);
}

static GPtrArray *list_files(const char *job_dir, GError **error)
{
    g_autofree char *folder = g_build_filename(job_dir, "files", NULL);
    return g_file_test(folder, G_FILE_TEST_IS_DIR) ? fs_list(job_dir, "files", error) : g_ptr_array_new();
}

bool filestore_adopt(const char *root, const char *job_dir, GError **error)
{
    g_autoptr(GPtrArray) names = filestore_check(job_dir, error) ? list_files(job_dir, error) : NULL;
    if (!names)
        return false;
    EACH(const char, name, names) {
        struct stat status;
        g_autofree char *path = g_build_filename(job_dir, name, NULL);
        if (stat(path, &status) < 0)
            return fail_errno(error, "read", path);
        if (is_intact(&status) && status.st_nlink > 1)
            continue;
        g_autofree char *sha256 = fs_hash(path, error);
        if (!sha256 || !store(root, path, sha256, status.st_mode & S_IXUSR, error))
            return false;
    }
    return true;
}

bool filestore_copy(const char *root, const char *from, const char *to, GError **error)
{
    struct stat status;
    if (stat(from, &status) < 0)
        return fail_errno(error, "read", from);
    bool executable = status.st_mode & S_IXUSR;
    g_autofree char *sha256 = fs_hash(from, error);
    return sha256 && (filestore_link(root, sha256, executable, to) ||
                      (fs_copy(from, to, error) && store(root, to, sha256, executable, error)));
}

bool filestore_share(const char *from, const char *to, GError **error)
{
    return fs_make_parent(to, error) && (link(from, to) == 0 || errno == EEXIST || fs_copy(from, to, error));
}

bool filestore_check(const char *job_dir, GError **error)
{
    g_autoptr(GPtrArray) names = list_files(job_dir, error);
    if (!names)
        return false;
    EACH(const char, name, names) {
        struct stat status;
        g_autofree char *path = g_build_filename(job_dir, name, NULL);
        if (stat(path, &status) == 0 && status.st_nlink > 1 && !(status.st_mode & S_IWUSR) &&
            !is_intact(&status))
            return fail(error, ERROR_FAILED,
                        "a job has written to %s, which jobs share: submit the spec again, and let it write "
                        "only to its own folder",
                        name + strlen("files/"));
    }
    return true;
}
