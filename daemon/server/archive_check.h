/* Checks an archive that a client has sent, and sets out its sound entries for storing. It blocks, so use it
 * in an errand. */
#pragma once

#include "schema/archive.h"

/* Reads the archive `path` into the new database `scratch`. The files of its job N go to the folder
 * `files_dir`/N. Returns an EntryOutcome for each entry that is whole, with its job there or with what is
 * wrong.
 */
GPtrArray *archive_check(const char *path, const char *scratch, const char *files_dir, GError **error);
