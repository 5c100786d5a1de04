/* Questions about the files that variants use. Paths are absolute. */
#pragma once

#include "schema/util/base.h"

/* Follows links as far as the path exists. */
char *path_resolve(const char *path);
/* What follows `folder` and a slash in `path`: "" for the folder itself, and NULL for a path outside it. */
const char *path_within(const char *path, const char *folder);
/* Whether it is among installed packages, below `top`. */
bool path_is_installed(const char *path, const char *top);
bool file_is_machine_code(const char *path);
bool files_are_equal(const char *first, const char *second);
