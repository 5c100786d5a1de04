/* Sends a daemon the jobs of archives, except those that it has. */
#pragma once

#include "client/lib/link.h"
#include "schema/archive.h"

typedef struct ArchiveImport ArchiveImport;

/* Each is called as its news comes. A fault is a damaged place, or a job that was refused. */
typedef struct {
    void (*on_job)(void *data, const EntryOutcome *outcome, int64_t cases);
    void (*on_fault)(void *data, const char *message);
    void *data;
} ArchiveListener;

ArchiveImport *archive_import_new(Link *link, ArchiveListener listener, GError **error);
/* Fails only if the daemon does. */
bool archive_import_read(ArchiveImport *import, const char *name, ArchiveReader *reader, GError **error);
void archive_import_free(ArchiveImport *import);
