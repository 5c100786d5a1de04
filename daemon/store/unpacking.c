#include "daemon/store/unpacking.h"

#include "daemon/store/archive_lines.h"
#include "daemon/store/db.h"
#include "daemon/store/scrub.h"
#include "schema/commit.h"
#include "schema/report.h"
#include "schema/util/text.h"

#define FIRST_TIME INT64_C(-62135596800) /* of the years 1 to 9999 */
#define LAST_TIME INT64_C(253402300799)

struct Unpacking {
    Store *store;
    Identity *entry;
    int64_t first, job;  /* 0 before the first `job` line */
    int64_t members;     /* that the first has */
    bool is_open;        /* its transaction is */
    GHashTable *inserts; /* the SQL, by LineKind */
};

/* Two of its jobs may have been imported from one file. */
Store *unpacking_open_scratch(const char *path, GError **error)
{
    g_autoptr(Store) store = store_open(path, error);
    return store && db_script(store,
                              "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; "
                              "DROP TABLE imports; CREATE TABLE imports (job, key, PRIMARY KEY (job, key)); "
                              "CREATE TABLE repositories (job INTEGER NOT NULL, notes TEXT NOT NULL); "
                              "CREATE INDEX repositories_by_job ON repositories (job)",
                              error)
               ? g_steal_pointer(&store)
               : NULL;
}

Unpacking *unpacking_new(Store *scratch, const Identity *entry, GError **error)
{
    if (!db_script(scratch, "BEGIN", error))
        return NULL;
    Unpacking *unpacking = g_new(Unpacking, 1);
    *unpacking = (Unpacking){ .store = scratch,
                              .entry = identity_copy(entry),
                              .is_open = true,
                              .inserts = g_hash_table_new(NULL, NULL) };
    return unpacking;
}

void unpacking_free(Unpacking *unpacking)
{
    if (!unpacking)
        return;
    if (unpacking->is_open)
        db_end(unpacking->store, false, NULL);
    identity_free(unpacking->entry);
    g_hash_table_unref(unpacking->inserts);
    g_free(unpacking);
}

int64_t unpacking_current_job(const Unpacking *unpacking)
{
    return unpacking->job;
}

static bool fits(const json_t *value, CellKind kind)
{
    switch (kind) {
    case CELL_TEXT:
        return json_is_string(value);
    case CELL_INT:
        return json_is_integer(value);
    case CELL_TIME:
        return json_is_integer(value) && json_integer_value(value) >= FIRST_TIME &&
               json_integer_value(value) <= LAST_TIME;
    case CELL_NUMBER:
        return json_is_number(value);
    case CELL_BOOL:
        return json_is_boolean(value);
    case CELL_OBJECT:
        return json_is_object(value);
    default:
        return json_is_array(value);
    }
}

static bool check_cells(const LineKind *kind, const json_t *line, GError **error)
{
    static const char *const nouns[] = { "a string",      "an integer", "a Unix time", "a number",
                                         "true or false", "an object",  "an array" };
    for (const Cell *cell = kind->cells; cell->member; cell++) {
        const json_t *value = json_object_get(line, cell->member);
        if (!value || json_is_null(value) ? cell->required : !fits(value, cell->kind))
            return fail(error, ERROR_INPUT, "the \"%s\" of each %s line must be %s", cell->member, kind->type,
                        nouns[cell->kind]);
    }
    return true;
}

static const char *insert_sql(Unpacking *unpacking, const LineKind *kind)
{
    const char *known = g_hash_table_lookup(unpacking->inserts, kind);
    if (known)
        return known;
    bool is_job = kind == line_kinds;
    g_autofree char *columns = line_kind_columns(kind);
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "INSERT INTO %s (%s, %s) VALUES (%s", kind->table,
                    is_job ? "owner, attached, parent" : "job", columns, is_job ? "0, 0, nullif(?, 0)" : "?");
    for (const Cell *cell = kind->cells; cell->member; cell++)
        g_string_append(sql, ", ?");
    known = g_intern_string(g_string_append_c(sql, ')')->str);
    g_hash_table_insert(unpacking->inserts, (void *)kind, (void *)known);
    return known;
}

/* A statement that is refused by the tables' constraints, or by their limits, is the line's fault. */
static bool run(Store *store, const char *sql, int64_t job, const LineKind *kind, const json_t *line,
                GError **error)
{
    sqlite3_stmt *statement = db_prepare(store, sql, error);
    if (!statement)
        return false;
    sqlite3_bind_int64(statement, 1, job);
    for (int i = 0; kind->cells[i].member && i + 2 <= sqlite3_bind_parameter_count(statement); i++)
        db_bind_json(statement, i + 2, json_object_get(line, kind->cells[i].member));
    int status = sqlite3_step(statement);
    if (status == SQLITE_CONSTRAINT || status == SQLITE_TOOBIG)
        fail(error, ERROR_INPUT, "one %s line does not fit the others: %s", kind->type,
             sqlite3_errmsg(store->db));
    else if (status != SQLITE_DONE)
        db_fail(store, error);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return status == SQLITE_DONE;
}

static bool store_line(Unpacking *unpacking, int64_t job, const LineKind *kind, const json_t *line,
                       GError **error)
{
    if (!kind->store[0])
        return run(unpacking->store, insert_sql(unpacking, kind), job, kind, line, error);
    for (const char *const *sql = kind->store; *sql; sql++)
        if (!run(unpacking->store, *sql, job, kind, line, error))
            return false;
    return sqlite3_changes(unpacking->store->db) > 0 ||
           fail(error, ERROR_INPUT, "a %s line is of a case or a variant that its job lacks", kind->type);
}

/* Findings become members of the report, where these would stand for other jobs' rows. The ids in a bisection
 * are another host's, and come back as its steps' jobs arrive. */
static void confine_findings(json_t *findings)
{
    static const char *const reserved[] = { "reasons",  "seed",  "rerun_of",    "settings", "baseline_job",
                                            "variants", "cases", "differences", "jobs",     "origin" };
    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
        json_object_del(findings, reserved[i]);
    json_t *bisect = json_object_get(findings, "bisect");
    if (json_object_get(bisect, "confirmation"))
        json_object_set_new(bisect, "confirmation", json_null());
    const json_t *steps = json_object_get(bisect, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++)
        json_object_set_new(json_array_get(steps, i), "job", json_null());
}

static bool add_job(Unpacking *unpacking, json_t *line, GError **error)
{
    Store *store = unpacking->store;
    const char *uid = json_get_text(line, "uid");
    int state = text_index(json_get_text(line, "state"), job_state_names);
    int64_t members = json_get_int(line, "members");
    if (state < 0 || !job_state_is_final((JobState)state))
        return fail(error, ERROR_INPUT, "a job's \"state\" must be done, failed or cancelled");
    if (!uid || (!unpacking->first && !streq(uid, unpacking->entry->uid)))
        return fail(error, ERROR_INPUT, "a job needs a \"uid\", and the first that of its begin line");
    if (unpacking->first && (members || unpacking->job - unpacking->first >= unpacking->members))
        return fail(error, ERROR_INPUT, "there is a job that is not one of the first's \"members\"");
    confine_findings(json_object_get(line, "findings"));
    if (!store_line(unpacking, unpacking->first, line_kinds, line, error))
        return false;
    unpacking->job = sqlite3_last_insert_rowid(store->db);
    if (!unpacking->first) {
        unpacking->first = unpacking->job;
        unpacking->members = members;
    }
    /* An entry may come twice, as where archives were joined, so here a uid starts with its job's id. */
    return db_run(store, error, "INSERT INTO identities VALUES (?1, printf('%020d', ?1) || ?2, ?3, 0)", "iti",
                  unpacking->job, uid, unpacking->entry->stamp);
}

/* A client looks for tags in the checkouts that the daemon knows, so an archive may name none. */
static bool add_repository(Unpacking *unpacking, json_t *line, GError **error)
{
    json_object_del(line, "checkout");
    json_object_del(line, "has_all_tags");
    g_autoptr(RepositoryNotes) notes = repository_notes_from_json(line, error);
    g_prefix_error(error, "in a repository line, ");
    return notes && db_run(unpacking->store, error, "INSERT INTO repositories VALUES (?, ?)", "ij",
                           unpacking->job, line);
}

bool unpacking_add(Unpacking *unpacking, json_t *line, GError **error)
{
    const char *type = json_get_text(line, "type");
    if (!type)
        return fail(error, ERROR_INPUT, "a line must be a JSON object with a \"type\"");
    if (streq(type, REPOSITORY_LINE))
        return add_repository(unpacking, line, error);
    const LineKind *kind = line_kinds;
    while (kind->type && !streq(kind->type, type))
        kind++;
    if (!kind->type)
        return true;
    if (!check_cells(kind, line, error))
        return false;
    if (kind == line_kinds)
        return add_job(unpacking, line, error);
    if (!unpacking->job)
        return fail(error, ERROR_INPUT, "one %s line comes before its job", type);
    return store_line(unpacking, unpacking->job, kind, line, error);
}

/* SQLite's limit on depth is below jansson's, and it reads these columns across all jobs. */
static bool check_depth(const Unpacking *unpacking, GError **error)
{
    int64_t unreadable = db_count(
        unpacking->store, error,
        "SELECT count(*) FROM jobs WHERE id >= ? AND NOT (json_valid(findings) AND json_valid(settings) "
        "AND json_valid(environment) AND json_valid(origin) AND json_valid(coalesce(error, '{}')))",
        "i", unpacking->first);
    if (unreadable > 0)
        return fail(error, ERROR_INPUT, "a job line is nested too deeply");
    return unreadable == 0;
}

/* A job that failed before it had a spec has neither. */
static bool check_metrics(const Unpacking *unpacking, GError **error)
{
    int64_t lacking = db_count(
        unpacking->store, error,
        "SELECT count(*) FROM jobs WHERE id >= ? AND json_type(settings, '$.measure.metric') IS NOT 'text' "
        "AND EXISTS (SELECT 1 FROM cases WHERE job = id)",
        "i", unpacking->first);
    if (lacking > 0)
        return fail(error, ERROR_INPUT, "a job with cases needs a \"metric\" in its settings' \"measure\"");
    return lacking == 0;
}

int64_t unpacking_finish(Unpacking *unpacking, GError **error)
{
    if (!unpacking->first || unpacking->job - unpacking->first != unpacking->members)
        return fail(error, ERROR_INPUT, "it lacks its job, or some of that job's \"members\"");
    if (!check_depth(unpacking, error) || !check_metrics(unpacking, error))
        return 0;
    unpacking->is_open = false;
    if (!db_end(unpacking->store, true, error))
        return 0;
    g_autoptr(Secrets) none = secrets_new();
    for (int64_t job = unpacking->first; job <= unpacking->job; job++)
        if (!scrub_job(unpacking->store, job, none, NULL, error))
            return 0;
    return unpacking->first;
}
