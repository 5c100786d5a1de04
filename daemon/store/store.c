#include "daemon/store/store.h"

#include <sys/stat.h>

#include "daemon/store/db.h"
#include "schema/util/embed.h"
#include "schema/util/fs.h"

/* Migration N takes the database from `user_version` N - 1 to N. A released one is never edited. */
extern const EmbeddedFile embedded_migrations[];

enum { APPLICATION_ID = 0x6d747278, BUSY_TIMEOUT_MS = 2000 };

static const char *const suffixes[DB_FILES] = { "", "-wal", "-shm" };

static ino_t inode_of(const Store *store, size_t file)
{
    struct stat status;
    g_autofree char *path = g_strconcat(store->path, suffixes[file], NULL);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static Store *connect_to(const char *path, int flags, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->path = g_strdup(path);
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
    /* The log is opened by the first read. */
    if (!db_script(store,
                   "PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216; SELECT 1 FROM switches",
                   error))
        return NULL;
    for (size_t i = 0; i < DB_FILES; i++)
        store->inodes[i] = inode_of(store, i);
    return g_steal_pointer(&store);
}

bool store_is_adrift(const Store *store)
{
    for (size_t i = 0; i < DB_FILES; i++)
        if (store->inodes[i] && store->inodes[i] != inode_of(store, i))
            return true;
    return false;
}

/* Closing the old connection later leaves the new files alone: SQLite sees that its own has moved. */
static bool replace_files(const Store *store, const char *copy, GError **error)
{
    bool is_foreign = inode_of(store, 0) && inode_of(store, 0) != store->inodes[0];
    for (size_t i = 0; i < DB_FILES; i++) {
        g_autofree char *path = g_strconcat(store->path, suffixes[i], NULL);
        g_autofree char *aside = g_strconcat(store->path, ".found", suffixes[i], NULL);
        if (is_foreign && inode_of(store, i) != store->inodes[i])
            rename(path, aside);
        if (i > 0 && !fs_remove(path, error))
            return false;
    }
    g_autofree char *dir = g_path_get_dirname(store->path);
    return (rename(copy, store->path) == 0 || fail_errno(error, "replace", store->path)) &&
           fs_sync(dir, error);
}

bool store_mend(Store *store, GError **error)
{
    g_autofree char *copy = g_strconcat(store->path, ".mended", NULL);
    if (!fs_make_parent(copy, error) || !fs_remove(copy, error))
        return false;
    if (!db_run(store, error, "VACUUM INTO ?", "t", copy) || !fs_sync(copy, error) ||
        !replace_files(store, copy, error)) {
        unlink(copy);
        return false;
    }
    g_autoptr(Store) other = store_open(store->path, error);
    if (!other)
        return false;
    Store old = *store;
    *store = *other;
    *other = old;
    return true;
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
    int64_t count = db_count(store, error, "SELECT count(*) FROM switches WHERE name = ?", "t", name);
    *on = count > 0;
    return count >= 0;
}

void store_free(Store *store)
{
    if (!store)
        return;
    g_hash_table_unref(store->statements);
    sqlite3_close(store->db);
    g_free(store->path);
    g_free(store);
}
