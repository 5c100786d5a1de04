/* Writes jobs as an archive's entries, a piece at a time: their rows, and then their files, masked. It
 * blocks, so use it in errands. */
#pragma once

#include "daemon/config.h"

typedef struct ArchiveWriter ArchiveWriter;

/* `jobs` has the int64_t ids of the entries' first jobs, and is taken. */
ArchiveWriter *archive_writer_new(const Config *config, GArray *jobs);
/* The errands' lane that the next piece must be made in, or NULL for any. */
const char *archive_writer_lane(const ArchiveWriter *writer);
/* Appends whole lines. */
bool archive_writer_write(ArchiveWriter *writer, GString *text, GError **error);
bool archive_writer_has_ended(const ArchiveWriter *writer);
void archive_writer_free(ArchiveWriter *writer);
