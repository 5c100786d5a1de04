/* Pieces of files, as replies. A missing file is empty. */
#pragma once

#include "schema/record.h"
#include "schema/secrets/secrets.h"

#define CHUNK(X) X(TEXT, data) /* in base64 */ X(INT, offset) /* of the next piece */
DECLARE_RECORD(Chunk, chunk, CHUNK)

Chunk *chunk_read(const char *path, int64_t offset, GError **error);
/* Whole lines of a log, masked, with a notice for the part that was dropped. While the log is `growing`, its
 * unfinished last line is kept back. */
Chunk *chunk_read_log(const char *path, int64_t offset, bool growing, const Secrets *secrets, GError **error);
/* Whole lines of a file of records, masked. A record's `data` is a file in base64. */
Chunk *chunk_read_records(const char *path, int64_t offset, const Secrets *secrets, GError **error);
