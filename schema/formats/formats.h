/* Reads a result file of any format. */
#pragma once

#include "schema/formats/result_file.h"

/* Recognises the format from the content. `options` may be NULL. An error is ERROR_INPUT, and names the file,
 * the place and the cause. A file without a case is an error, unless it is Ginkgo's. */
ResultFile *formats_read(const char *path, const FormatOptions *options, GError **error);
/* The same for the text that load.h gave, which it takes, and which is NULL if that failed. */
ResultFile *formats_read_text(const char *path, GString *loaded, const FormatOptions *options,
                              GError **error);
