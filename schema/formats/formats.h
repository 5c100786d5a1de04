/* Reads a result file of any format. */
#pragma once

#include "schema/formats/result_file.h"

/* The domain of the error for a file that has nothing in it. */
#define EMPTY_FILE_ERROR g_quark_from_static_string("matrix-empty-file")

/* Recognises the format from the content. `options` may be NULL. An error is ERROR_INPUT, and names the file,
 * the place and the cause. A file without a case is an error, unless it is Ginkgo's. */
ResultFile *formats_read(const char *path, const FormatOptions *options, GError **error);
/* The same for bytes in memory. `path` is for messages, and for finding nvbench's sample files. */
ResultFile *formats_parse(const char *path, const char *bytes, size_t size, const FormatOptions *options,
                          GError **error);
