/* The files that variants use. Paths are absolute. */
#pragma once

#include "schema/util/fs.h"
#include "schema/util/lists.h"

/* Follows links as far as the path exists. */
char *path_resolve(const char *path);
/* Whether it is among installed packages, below `top`. */
bool path_is_installed(const char *path, const char *top);
bool file_is_machine_code(const char *path);
bool files_are_equal(const char *first, const char *second);
/* When it was last written or had its status changed, by the calendar. */
int64_t file_changed_ns(const struct stat *status);

/* The paths of all that is below `dir`, each folder before its content. It enters neither links nor `spared`,
 * which may be NULL, and leaves out __pycache__ and .git, which Python and git look after. */
GPtrArray *files_walk(const char *dir, const char *spared);
/* A file of Pair, in which a NUL ends each name and each text. One that cannot be read is empty. */
GPtrArray *file_read_pairs(const char *path);
bool file_write_pairs(const char *path, const GPtrArray *pairs, GError **error);
