/* Files go to clients a piece at a time. */
#pragma once

#include "schema/util/json.h"

/* {data, offset}: the piece at `offset` in base64, and where the next starts. A missing file is empty. */
json_t *chunk_read(const char *path, int64_t offset, GError **error);
/* The same for a log, whose middle may have been dropped. */
json_t *chunk_read_log(const char *path, int64_t offset, GError **error);
