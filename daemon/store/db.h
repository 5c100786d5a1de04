/* A connection to the database, with prepared statements and rows as JSON. For the store's own files.
 *
 * Parameters are described by a string with one letter for each: i is int64_t, t is text, l is a list of
 * texts, bound as a JSON array, and j is a json_t pointer, bound as its scalar value or else as JSON text.
 * NULL pointers bind NULL. */
#pragma once

#include <sqlite3.h>
#include <sys/types.h>

#include "schema/record.h"

/* The database, its write-ahead log and that log's index. */
enum { DB_FILES = 3 };

typedef struct Store {
    char *path;
    ino_t inodes[DB_FILES]; /* of the writer's files; 0 for those that it lacks */
    sqlite3 *db;
    GHashTable *statements;         /* by the address of their SQL, a literal or interned */
    const struct Secrets *scrubbed; /* what the SQL functions of scrub.c mask; NULL until they are defined */
} Store;

bool db_fail(const Store *store, GError **error);
/* Runs statements that have no parameters. */
bool db_script(Store *store, const char *sql, GError **error);
bool db_run(Store *store, GError **error, const char *sql, const char *types, ...);
/* The same in a durable transaction of its own. */
bool db_run_durably(Store *store, GError **error, const char *sql, const char *types, ...);
/* All rows, as an array of objects. A column named `x:json` is parsed, `x:bool` is a boolean and `x:time` is
 * ISO 8601; each is then called `x`. */
json_t *db_rows(Store *store, GError **error, const char *sql, const char *types, ...);
/* All rows, as records whose members are named as the columns are. */
GPtrArray *db_records(Store *store, const RecordType *type, GError **error, const char *sql,
                      const char *types, ...);
/* The first column of the first row, or 0 if that is NULL or there is none. -1 on failure. */
int64_t db_count(Store *store, GError **error, const char *sql, const char *types, ...);
/* The first column of each row, as texts. */
GPtrArray *db_texts(Store *store, GError **error, const char *sql, const char *types, ...);

/* For stepping through rows. The statement stays the store's: reset it afterwards. */
sqlite3_stmt *db_prepare(Store *store, const char *sql, GError **error);
void db_bind_json(sqlite3_stmt *statement, int index, const json_t *value);

/* Only a durable transaction waits for the disk. The others survive the daemon's death, if not the host's. */
bool db_begin(Store *store, bool durable, GError **error);
/* Commits if `succeeded`, and otherwise rolls back. Returns whether it committed. */
bool db_end(Store *store, bool succeeded, GError **error);
