/* Another tool's file, as text. */
#pragma once

#include "schema/util/base.h"

/* A file or a pipe of up to 1 GiB, without its byte-order mark. UTF-16 becomes UTF-8; nothing else is
 * checked. */
GString *load_text(const char *path, GError **error);
/* The same for one that is open, and of which `start`, unless it is NULL, has been read. */
GString *load_rest(const char *path, int fd, const GString *start, GError **error);
