/* The journal: the append-only file of JSON lines in which matrix-run records what it learns, and from which
 * matrixd fills the database. docs/internals.md lists the records. */
#pragma once

#include "schema/util/json.h"

enum { JOURNAL_FORMAT = 1 };

/* In the environment of all that a local runner starts, so that strays can be found. */
#define JOB_TAG_VARIABLE "MATRIX_JOB_TAG"

/* The domain of the error for a line that is not a record. Unlike a failure to read, that cannot pass. */
#define JOURNAL_DAMAGED g_quark_from_static_string("journal-damaged")

typedef struct Journal Journal;

/* Each attempt at a job has its own journal. */
char *journal_path(const char *job_dir, int64_t attempt);

Journal *journal_open(const char *path, GError **error);
void journal_free(Journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, journal_free)

/* Appends a record and releases it. After a failed write nothing more is appended, so a journal never has a
 * hole, and one that lost a record has no `end`. */
void journal_write(Journal *journal, const char *type, json_t *record);
/* False if a write has failed. */
bool journal_check(const Journal *journal, GError **error);

/* The whole records from `*offset` on, stopping soon after `limit_bytes`. Advances `*offset` past them. An
 * unfinished last line is left for the next call, and a missing file is empty. */
json_t *journal_read(const char *path, int64_t *offset, int64_t limit_bytes, GError **error);
