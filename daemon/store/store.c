#include "daemon/store/db.h"
#include "schema/util/embed.h"

/* Migration N takes the database from `user_version` N - 1 to N. A released one is never edited. */
extern const EmbeddedFile embedded_migrations[];

enum { APPLICATION_ID = 0x6d747278, BUSY_TIMEOUT_MS = 2000 };

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static Store *connect_to(const char *path, int flags, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    if (sqlite3_open_v2(path, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return fail_null(error, ERROR_FAILED, "cannot open the database %s: %s", path,
                         sqlite3_errmsg(store->db));
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    return g_steal_pointer(&store);
}

static bool read_version(Store *store, const char *path, int *version, GError **error)
{
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) AS tables "
                "FROM pragma_user_version, pragma_application_id",
                "");
    if (!rows)
        return false;
    const json_t *row = json_array_get(rows, 0);
    int known = 0;
    while (embedded_migrations[known].name)
        known++;
    *version = (int)json_get_int(row, "user_version");
    if (*version > known)
        return fail(error, ERROR_FAILED,
                    "%s was written by a newer matrixd (format %d; this one reads up to %d): upgrade matrixd",
                    path, *version, known);
    if (*version < 0 ||
        (json_get_int(row, "tables") && json_get_int(row, "application_id") != APPLICATION_ID))
        return fail(error, ERROR_FAILED, "%s is another program's database: choose another --state-dir",
                    path);
    return true;
}

Store *store_open(const char *path, GError **error)
{
    int version;
    g_autoptr(Store) store = connect_to(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    if (!store || !read_version(store, path, &version, error) ||
        !db_script(store, "PRAGMA journal_mode = WAL", error))
        return NULL;
    for (; embedded_migrations[version].name; version++) {
        g_autofree char *sql =
            g_strdup_printf("%s; PRAGMA user_version = %d; PRAGMA application_id = %d",
                            embedded_migrations[version].data, version + 1, APPLICATION_ID);
        if (!db_begin(store, true, error) || !db_end(store, db_script(store, sql, error), error)) {
            g_prefix_error(error, "migration %s: ", embedded_migrations[version].name);
            return NULL;
        }
    }
    return db_script(store, "PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216", error)
               ? g_steal_pointer(&store)
               : NULL;
}

Store *store_open_reader(const char *path, GError **error)
{
    g_autoptr(Store) store = connect_to(path, SQLITE_OPEN_READONLY, error);
    return store && db_script(store, "BEGIN", error) ? g_steal_pointer(&store) : NULL;
}

bool store_copy(const char *path, const char *copy, GError **error)
{
    g_autoptr(Store) store = connect_to(path, SQLITE_OPEN_READONLY, error);
    return store && db_run(store, error, "VACUUM INTO ?", "t", copy);
}

bool store_set_switch(Store *store, const char *name, bool on, GError **error)
{
    return db_run(store, error,
                  on ? "REPLACE INTO switches VALUES (?)" : "DELETE FROM switches WHERE name = ?", "t", name);
}

bool store_get_switch(Store *store, const char *name, bool *on, GError **error)
{
    g_autoptr(json_t) rows = db_rows(store, error, "SELECT name FROM switches WHERE name = ?", "t", name);
    *on = json_array_size(rows) > 0;
    return rows != NULL;
}

void store_free(Store *store)
{
    if (!store)
        return;
    g_hash_table_unref(store->statements);
    sqlite3_close(store->db);
    g_free(store);
}
