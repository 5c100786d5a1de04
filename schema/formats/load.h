/* Another tool's file, as text. */
#pragma once

#include "schema/util/base.h"

/* A file or a pipe of up to 1 GiB, without its byte-order mark. UTF-16 becomes UTF-8; nothing else is
 * checked. */
GString *load_text(const char *path, GError **error);
