/* Files and folders. */
#pragma once

#include <sys/stat.h>

#include "schema/util/base.h"

/* Makes a private folder and its parents. */
bool fs_make_dir(const char *path, GError **error);
bool fs_make_parent(const char *path, GError **error);
/* Removes a file or a whole tree, read-only folders included. A missing path is success. */
bool fs_remove(const char *path, GError **error);
/* Replaces a file atomically, making its folder. Does not sync. */
bool fs_write(const char *path, const void *data, size_t size, GError **error);
/* The same for a file that no other user may read. */
bool fs_write_private(const char *path, const void *data, size_t size, GError **error);
/* Writes all of `data`; on failure errno says why. */
bool fs_write_all(int fd, const void *data, size_t size);
/* Copies a file's content and permissions, making the target's folder. */
bool fs_copy(const char *from, const char *to, GError **error);
/* Syncs one file or folder. */
bool fs_sync(const char *path, GError **error);

/* The regular files at or under `root`/`name`, as sorted paths relative to `root`. Follows links, and leaves
 * out .git and __pycache__. `name` may be "" for all of `root`. */
GPtrArray *fs_list(const char *root, const char *name, GError **error);
/* SHA-256, in hexadecimal. */
char *fs_hash(const char *path, GError **error);
/* The last `lines` lines of a file, looking no further back than `offset`. Never NULL. */
char *fs_tail(const char *path, int64_t offset, int lines);
/* The trimmed content of a small file, or NULL. */
char *fs_read_trimmed(const char *path);
/* The free bytes of the disk that holds `path`, and its size; if that is not known, G_MAXDOUBLE and 0. */
double fs_free_bytes(const char *path, double *total);
/* Whether a write to that disk may just have failed. */
bool fs_is_exhausted(const char *path);
/* A file's size, or 0. */
int64_t fs_size(const char *path);

/* Whether a relative path stays inside the folder that it is joined to. */
bool fs_is_confined(const char *path);
/* What follows `folder` and a slash in `path`: "" for the folder itself, and NULL for a path outside it. */
const char *path_within(const char *path, const char *folder);
/* Opens a lock file and takes its exclusive lock. Without `wait`, fails with EWOULDBLOCK if it is held. */
int fs_lock(const char *path, bool wait);

/* A temporary folder that `g_autoptr(TempDir)` removes. */
typedef char TempDir;
TempDir *temp_dir_new(GError **error);
void temp_dir_free(TempDir *dir);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TempDir, temp_dir_free)

/* When the file was last written, by the calendar. */
int64_t fs_modified_ns(const struct stat *status);
