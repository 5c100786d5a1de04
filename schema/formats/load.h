/* A result file's bytes as UTF-8 text, without a byte-order mark. */
#pragma once

#include "schema/util/base.h"

/* Reads pipes too. */
GString *load_file(const char *path, GError **error);
GString *load_bytes(const char *path, const char *bytes, size_t size, GError **error);
