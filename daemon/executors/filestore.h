/* Jobs' files, stored once by content in `root`/files, and hard-linked into the folder of each job that has
 * them. `root` is the state folder, or an executor's work folder. All of this but filestore_link() is slow.
 */
#pragma once

#include "schema/util/base.h"

/* Makes `path` the stored file with that content, if there is one. */
bool filestore_link(const char *root, const char *sha256, bool executable, const char *path);
/* Stores each of the files of a job's folder, or puts the stored one in its place. */
bool filestore_adopt(const char *root, const char *job_dir, GError **error);
/* Makes `to` a stored file with the content of `from`, which may be on another file system. */
bool filestore_copy(const char *root, const char *from, const char *to, GError **error);
/* Makes `to` a link to `from`, or else a copy. This leaves the store alone. */
bool filestore_share(const char *from, const char *to, GError **error);
/* Fails, naming it, if one of a job's files has been written to since it was stored. */
bool filestore_check(const char *job_dir, GError **error);

/* What gc leaves in the folder of a job before it takes one of its files. */
#define FILES_REMOVED "files-removed"
