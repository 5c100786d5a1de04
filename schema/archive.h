/* An archive: whole jobs as JSON lines, in the format that docs/hosts.md describes. This module knows only
 * its frame. An *entry* is one job, or a sweep with its members, between a `begin` line and an `end` line
 * that has its checksum. */
#pragma once

#include "schema/record.h"

enum { ARCHIVE_FORMAT = 1, ARCHIVE_MAX_LINE_BYTES = 64 << 20 };

#define ARCHIVE_HEADER "{\"matrixd_archive\":1}\n"
#define ARCHIVE_FOOTER "{\"type\":\"close\"}\n"

/* The name under which a client uploads one. */
#define ARCHIVE_UPLOAD "archive"

/* Those of a job's folder that go with it. They end with NULL. */
extern const char *const archive_files[];

/* A `begin` line; and with `job`, which is its id there, an entry that a daemon could give. */
#define IDENTITY(X) X(TEXT, uid, .required = true) X(INT, stamp, .required = true) X(ID, job, .sparse = true)
DECLARE_RECORD(Identity, identity, IDENTITY)

/* The reply to `identities`. `after` is 0 on the last page. */
#define IDENTITY_PAGE(X) X(LIST, identities, identity) X(ID, after)
DECLARE_RECORD(IdentityPage, identity_page, IDENTITY_PAGE)

/* What became of an entry that a daemon was sent. It has a `job`, or else an `error`. */
#define ENTRY_OUTCOME(X)                                                                                     \
    X(ID, job) X(BOOL, is_new, .key = "new") X(BOOL, updated) X(TEXT, error, .sparse = true)
DECLARE_RECORD(EntryOutcome, entry_outcome, ENTRY_OUTCOME)

/* Reads as many of a file's first bytes as it takes to tell whether it is an archive. On failure, errno says
 * why. */
GString *archive_read_signature(int fd);
bool archive_recognise(const GString *start);
char *archive_begin_line(const Identity *entry);
/* The line that ends an entry, whose other lines have gone into `checksum`. */
char *archive_end_line(GChecksum *checksum);

typedef enum {
    ARCHIVE_BEGIN,
    ARCHIVE_CONTENT,
    ARCHIVE_END,       /* of an entry that is whole */
    ARCHIVE_DAMAGE,    /* the entry that has begun, if any, is lost; reading can go on */
    ARCHIVE_CUT_SHORT, /* the same, where an archive stops without its last line */
    ARCHIVE_FINISHED,
} ArchiveEvent;

/* It lasts until the next is read. */
typedef struct {
    ArchiveEvent event;
    const GString *line;   /* of the first three, with its newline */
    const Identity *entry; /* the same */
    const char *fault;     /* of the next two */
} ArchiveStep;

typedef struct ArchiveReader ArchiveReader;

/* Borrows `fd`. `start` is what has been read of it already, or NULL. Messages call it `name`. */
ArchiveReader *archive_reader_new(const char *name, int fd, const GString *start);
/* Fails if the file cannot be read, is no archive, or is of a newer format. */
bool archive_read(ArchiveReader *reader, ArchiveStep *step, GError **error);
void archive_reader_free(ArchiveReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveReader, archive_reader_free)
