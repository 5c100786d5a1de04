#include "daemon/store/packing.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/store/archive_lines.h"
#include "daemon/store/commits.h"
#include "daemon/store/db.h"
#include "daemon/store/jobs.h"

enum { PAGE_JOBS = 1000 };

Identity *packing_identity(Store *store, int64_t job, GError **error)
{
    g_autoptr(GPtrArray) found = db_records(store, identity_type(), error,
                                            "SELECT uid, stamp, job FROM identities WHERE job = ?", "i", job);
    if (found && found->len == 0)
        return fail_null(error, ERROR_INPUT, "job %" PRId64 " has not ended, so it cannot be archived yet",
                         job);
    return found ? g_ptr_array_steal_index(found, 0) : NULL;
}

/* `entry` is the job itself, or its sweep. */
#define CANDIDATE(X) X(INT, id) X(TEXT, name) X(INT, entry)
DECLARE_RECORD(Candidate, candidate, CANDIDATE)

static void choose(GArray *entries, int64_t job)
{
    for (guint i = entries->len; i > 0; i--)
        if (g_array_index(entries, int64_t, i - 1) == job)
            return;
    g_array_append_val(entries, job);
}

/* A name also stands for the steps of its bisections, which `changes` reads. */
static bool is_named(const IdentityFilter *filter, const char *name)
{
    return !filter->name || name_is_selected(filter->name, name) ||
           (g_str_has_prefix(name, BISECT_PREFIX) &&
            name_is_selected(filter->name, name + strlen(BISECT_PREFIX)));
}

static bool choose_named(Store *store, const IdentityFilter *filter, GArray *entries, GError **error)
{
    EACH(const char, name, filter->jobs) {
        g_autoptr(json_t) reference = json_text(name);
        int64_t id = jobs_resolve(store, reference, error);
        g_autoptr(JobStatus) status = id ? jobs_get_status(store, id, error) : NULL;
        g_autoptr(Identity) identity =
            status ? packing_identity(store, status->parent ? status->parent : id, error) : NULL;
        if (!identity)
            return false;
        if (is_named(filter, status->name))
            choose(entries, identity->job);
    }
    return true;
}

static bool choose_page(Store *store, const IdentityFilter *filter, GArray *entries, int64_t *after,
                        GError **error)
{
    g_autoptr(GPtrArray) candidates = db_records(
        store, candidate_type(), error,
        "SELECT j.id, j.name, whole.job AS entry FROM identities e CROSS JOIN jobs j ON j.id = e.job "
        "CROSS JOIN identities whole ON whole.job = coalesce(j.parent, j.id) "
        "WHERE e.job > ? AND whole.changed_at >= ? ORDER BY e.job LIMIT ?",
        "iii", filter->after, filter->since, (int64_t)PAGE_JOBS);
    if (!candidates)
        return false;
    EACH(const Candidate, candidate, candidates) {
        *after = candidates->len == PAGE_JOBS ? candidate->id : 0;
        if (is_named(filter, candidate->name))
            choose(entries, candidate->entry);
    }
    return true;
}

static bool choose_mentioned(Store *store, int64_t entry, GArray *entries, GError **error)
{
    Job whole;
    if (!jobs_get(store, entry, &whole, error))
        return false;
    for (int64_t job = entry; job <= entry + whole.members; job++) {
        g_autoptr(GPtrArray) named = db_records(
            store, candidate_type(), error,
            "SELECT whole.job AS entry FROM (" OWN_MENTIONS ") JOIN identities e USING (uid) "
            "JOIN jobs j ON j.id = e.job JOIN identities whole ON whole.job = coalesce(j.parent, j.id)",
            "i", job);
        if (!named)
            return false;
        EACH(const Candidate, candidate, named)
            choose(entries, candidate->entry);
    }
    return true;
}

IdentityPage *packing_list(Store *store, const IdentityFilter *filter, GError **error)
{
    g_autoptr(IdentityPage) page = identity_page_new();
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(int64_t));
    if (!(filter->jobs->len ? choose_named(store, filter, entries, error)
                            : choose_page(store, filter, entries, &page->after, error)))
        return NULL;
    bool is_partial = filter->jobs->len || filter->name || filter->since != NO_INT;
    for (guint i = 0; i < entries->len; i++) {
        int64_t entry = g_array_index(entries, int64_t, i);
        if (is_partial && !choose_mentioned(store, entry, entries, error))
            return NULL;
        Identity *identity = packing_identity(store, entry, error);
        if (!identity)
            return NULL;
        g_ptr_array_add(page->identities, identity);
    }
    return g_steal_pointer(&page);
}

struct Packing {
    Store *store;
    int64_t job;
    const LineKind *kind;
    sqlite3_stmt *rows; /* of that kind, once they have been asked for; it is the store's */
};

Packing *packing_new(Store *store, int64_t job)
{
    return g_memdup2(&(Packing){ store, job, line_kinds, NULL }, sizeof(Packing));
}

void packing_free(Packing *packing)
{
    if (packing)
        sqlite3_reset(packing->rows);
    g_free(packing);
}

static const char *select_sql(const LineKind *kind)
{
    if (kind->select)
        return kind->select;
    g_autofree char *columns = line_kind_columns(kind);
    g_autofree char *sql = g_strdup_printf("SELECT %s FROM %s WHERE %s = ?1", columns, kind->table,
                                           kind == line_kinds ? "id" : "job");
    return g_intern_string(sql);
}

/* As few digits as give the same number again. */
static void write_number(GString *text, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, "%.15g", value), NULL) != value)
        g_ascii_dtostr(digits, sizeof digits, value);
    g_string_append(text, isfinite(value) ? digits : "null");
}

static void write_cell(GString *text, const Cell *cell, sqlite3_stmt *row, int column)
{
    g_string_append(g_string_append(g_string_append(text, ",\""), cell->member), "\":");
    if (cell->kind == CELL_NUMBER) {
        write_number(text, sqlite3_column_double(row, column));
    } else if (cell->kind == CELL_BOOL) {
        g_string_append(text, sqlite3_column_int(row, column) ? "true" : "false");
    } else {
        const char *stored = (const char *)sqlite3_column_text(row, column);
        if (cell->kind == CELL_TEXT)
            json_quote(text, stored, strlen(stored));
        else
            g_string_append(text, stored);
    }
}

/* The `job` line also has the uid, and names this host unless the job came from another. */
static bool write_identity(const Packing *packing, GString *text, GError **error)
{
    g_autoptr(Identity) identity = packing_identity(packing->store, packing->job, error);
    g_autoptr(JobStatus) status = identity ? jobs_get_status(packing->store, packing->job, error) : NULL;
    if (!status)
        return false;
    json_quote(g_string_append(text, ",\"uid\":"), identity->uid, strlen(identity->uid));
    if (status->origin)
        return true;
    json_quote(g_string_append(text, ",\"origin\":{\"host\":"), g_get_host_name(), strlen(g_get_host_name()));
    g_string_append_printf(text, ",\"job\":%" PRId64 "}", packing->job);
    return true;
}

static bool write_line(const Packing *packing, GString *text, GError **error)
{
    g_string_append(g_string_append(g_string_append(text, "{\"type\":\""), packing->kind->type), "\"");
    if (packing->kind == line_kinds && !write_identity(packing, text, error))
        return false;
    for (int i = 0; packing->kind->cells[i].member; i++)
        if (sqlite3_column_type(packing->rows, i) != SQLITE_NULL)
            write_cell(text, &packing->kind->cells[i], packing->rows, i);
    g_string_append(text, "}\n");
    return true;
}

static bool write_repositories(const Packing *packing, GString *text, GError **error)
{
    g_autoptr(GPtrArray) repositories = commits_of_job(packing->store, packing->job, error);
    if (!repositories)
        return false;
    EACH(const RepositoryNotes, notes, repositories) {
        g_autoptr(json_t) json = json_pack("{ss}", "type", REPOSITORY_LINE);
        json_object_update_new(json, repository_notes_to_json(notes));
        json_object_del(json, "checkout");
        json_object_del(json, "has_all_tags");
        g_autofree char *line = json_to_line(json);
        g_string_append_c(g_string_append(text, line), '\n');
    }
    return true;
}

bool packing_write(Packing *packing, GString *text, GError **error)
{
    if (!packing->kind->type)
        return true;
    for (; packing->kind->type; packing->kind++) {
        if (!packing->rows) {
            packing->rows = db_prepare(packing->store, select_sql(packing->kind), error);
            if (!packing->rows)
                return false;
            sqlite3_bind_int64(packing->rows, 1, packing->job);
        }
        int status = sqlite3_step(packing->rows);
        if (status == SQLITE_ROW)
            return write_line(packing, text, error);
        if (status != SQLITE_DONE)
            return db_fail(packing->store, error);
        sqlite3_reset(g_steal_pointer(&packing->rows));
    }
    return write_repositories(packing, text, error);
}
