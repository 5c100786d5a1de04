#include "daemon/store/db.h"

#include "schema/util/text.h"

bool db_fail(const Store *store, GError **error)
{
    return fail(error, ERROR_FAILED, "database %s: %s", sqlite3_db_filename(store->db, "main"),
                sqlite3_errmsg(store->db));
}

bool db_script(Store *store, const char *sql, GError **error)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK || db_fail(store, error);
}

void db_bind_json(sqlite3_stmt *statement, int index, const json_t *value)
{
    if (!value || json_is_null(value))
        sqlite3_bind_null(statement, index);
    else if (json_is_string(value))
        sqlite3_bind_text(statement, index, json_string_value(value), -1, SQLITE_STATIC);
    else if (json_is_real(value))
        sqlite3_bind_double(statement, index, json_real_value(value));
    else if (json_is_integer(value) || json_is_boolean(value))
        sqlite3_bind_int64(statement, index, json_is_true(value) ? 1 : json_integer_value(value));
    else
        sqlite3_bind_text(statement, index, json_to_line(value), -1, g_free);
}

static void bind_texts(sqlite3_stmt *statement, int index, const GPtrArray *texts)
{
    g_autoptr(json_t) array = json_texts(texts);
    db_bind_json(statement, index, array);
}

static json_t *column_value(sqlite3_stmt *statement, int column, const char *conversion)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_NULL)
        return json_null();
    if (streq(conversion, "bool"))
        return json_boolean(sqlite3_column_int(statement, column));
    if (streq(conversion, "time")) {
        g_autofree char *time = text_time(sqlite3_column_int64(statement, column));
        return json_text(time);
    }
    if (type == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(statement, column));
    if (type == SQLITE_FLOAT)
        return json_finite(sqlite3_column_double(statement, column));
    const char *text = (const char *)sqlite3_column_text(statement, column);
    json_t *parsed = streq(conversion, "json") ? json_loads(text, 0, NULL) : NULL;
    return parsed ? parsed : json_text(text);
}

static json_t *row_object(sqlite3_stmt *statement)
{
    json_t *row = json_object();
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const char *name = sqlite3_column_name(statement, column), *colon = strchr(name, ':');
        g_autofree char *key = g_strndup(name, strcspn(name, ":"));
        json_object_set_new(row, key, column_value(statement, column, colon ? colon + 1 : NULL));
    }
    return row;
}

sqlite3_stmt *db_prepare(Store *store, const char *sql, GError **error)
{
    sqlite3_stmt *statement = g_hash_table_lookup(store->statements, sql);
    if (statement)
        return statement;
    if (sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) == SQLITE_OK)
        g_hash_table_insert(store->statements, (void *)sql, statement);
    else
        db_fail(store, error);
    return statement;
}

static bool execute(Store *store, json_t *rows, const char *sql, const char *types, va_list args,
                    GError **error)
{
    sqlite3_stmt *statement = db_prepare(store, sql, error);
    if (!statement)
        return false;
    g_assert((size_t)sqlite3_bind_parameter_count(statement) == strlen(types));
    for (int i = 0; types[i]; i++) {
        if (types[i] == 'i')
            sqlite3_bind_int64(statement, i + 1, va_arg(args, int64_t));
        else if (types[i] == 't')
            sqlite3_bind_text(statement, i + 1, va_arg(args, const char *), -1, SQLITE_STATIC);
        else if (types[i] == 'l')
            bind_texts(statement, i + 1, va_arg(args, const GPtrArray *));
        else
            db_bind_json(statement, i + 1, va_arg(args, const json_t *));
    }
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        if (rows)
            json_array_append_new(rows, row_object(statement));
    bool done = status == SQLITE_DONE || db_fail(store, error);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return done;
}

bool db_run(Store *store, GError **error, const char *sql, const char *types, ...)
{
    va_list args;
    va_start(args, types);
    bool done = execute(store, NULL, sql, types, args, error);
    va_end(args);
    return done;
}

bool db_run_durably(Store *store, GError **error, const char *sql, const char *types, ...)
{
    if (!db_begin(store, true, error))
        return false;
    va_list args;
    va_start(args, types);
    bool done = execute(store, NULL, sql, types, args, error);
    va_end(args);
    return db_end(store, done, error);
}

json_t *db_rows(Store *store, GError **error, const char *sql, const char *types, ...)
{
    g_autoptr(json_t) rows = json_array();
    va_list args;
    va_start(args, types);
    bool done = execute(store, rows, sql, types, args, error);
    va_end(args);
    return done ? g_steal_pointer(&rows) : NULL;
}

GPtrArray *db_records(Store *store, const RecordType *type, GError **error, const char *sql,
                      const char *types, ...)
{
    g_autoptr(json_t) rows = json_array();
    va_list args;
    va_start(args, types);
    bool done = execute(store, rows, sql, types, args, error);
    va_end(args);
    return done ? records_from_json(type, rows, error) : NULL;
}

static const json_t *first_column(const json_t *rows, size_t row)
{
    return json_object_iter_value(json_object_iter(json_array_get(rows, row)));
}

int64_t db_count(Store *store, GError **error, const char *sql, const char *types, ...)
{
    g_autoptr(json_t) rows = json_array();
    va_list args;
    va_start(args, types);
    bool done = execute(store, rows, sql, types, args, error);
    va_end(args);
    return done ? json_integer_value(first_column(rows, 0)) : -1;
}

GPtrArray *db_texts(Store *store, GError **error, const char *sql, const char *types, ...)
{
    g_autoptr(json_t) rows = json_array();
    va_list args;
    va_start(args, types);
    bool done = execute(store, rows, sql, types, args, error);
    va_end(args);
    GPtrArray *texts = done ? texts_new() : NULL;
    for (size_t i = 0; done && i < json_array_size(rows); i++)
        texts_add(texts, json_string_value(first_column(rows, i)));
    return texts;
}

bool db_begin(Store *store, bool durable, GError **error)
{
    return db_script(store,
                     durable ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                             : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
                     error);
}

bool db_end(Store *store, bool succeeded, GError **error)
{
    if (succeeded && db_script(store, "COMMIT", error))
        return true;
    db_script(store, "ROLLBACK", NULL);
    return false;
}
