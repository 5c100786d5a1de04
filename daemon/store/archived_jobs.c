/* The scratch database is attached as `scratch`, and rows are copied by SQL alone, since this is done on the
 * loop. In the statements, ?1 is a job's id there and ?2 its id here.
 *
 * A job that this host measured is never changed. One that came before is replaced, under the same id, by a
 * later stamp. */
#include "daemon/store/archived_jobs.h"

#include "daemon/store/archive_lines.h"
#include "daemon/store/archived_history.h"
#include "daemon/store/db.h"

#define SCRATCH_UID "substr(a.uid, 21)"

/* What is stored already of an entry. */
#define OVERLAP(X)                                                                                           \
    X(INT, members)                                                                                          \
    X(INT, distinct_uids)                                                                                    \
    X(ID, job)        /* that has its first uid */                                                           \
    X(BOOL, is_later) /* than that, which came in an archive */                                              \
    X(INT, owner)                                                                                            \
    X(INT, known)    /* how many of its uids are stored, */                                                  \
    X(INT, in_place) /* and how many of those as the same member of that job */                              \
    X(ID, same_file) /* a job that was imported from the same file */
DECLARE_RECORD(Overlap, overlap, OVERLAP)

static Overlap *find_overlap(Store *store, int64_t first, GError **error)
{
    g_autoptr(GPtrArray) rows = db_records(
        store, overlap_type(), error,
        "WITH entry AS (SELECT a.job - ?1 AS member, " SCRATCH_UID " AS uid, a.stamp, e.job, "
        "  e.stamp AS stored FROM scratch.identities a LEFT JOIN main.identities e ON e.uid = " SCRATCH_UID
        "  WHERE a.job BETWEEN ?1 AND ?1 + (SELECT members FROM scratch.jobs WHERE id = ?1)) "
        "SELECT (SELECT count(*) - 1 FROM entry) AS members, "
        "(SELECT count(DISTINCT uid) FROM entry) AS distinct_uids, head.job, j.owner, "
        "j.origin IS NOT NULL AND head.stamp > head.stored AS 'is_later:bool', "
        "(SELECT count(job) FROM entry) AS known, "
        "(SELECT count(*) FROM entry WHERE job = head.job + member AND j.parent IS NULL "
        "  AND j.members = (SELECT max(member) FROM entry)) AS in_place, "
        "(SELECT iif(count(i.job) = count(*), min(i.job), NULL) FROM scratch.imports a "
        "  LEFT JOIN main.imports i USING (key) WHERE a.job = ?1) AS same_file "
        "FROM entry head LEFT JOIN main.jobs j ON j.id = head.job WHERE head.member = 0",
        "i", first);
    return rows ? g_ptr_array_steal_index(rows, 0) : NULL;
}

static int64_t add_job(Store *store, int64_t from, int64_t parent, int64_t owner, GError **error)
{
    g_autofree char *columns = line_kind_columns(line_kinds);
    g_autofree char *sql = g_strdup_printf("INSERT INTO main.jobs (owner, attached, parent, %s) "
                                           "SELECT ?2, 0, nullif(?3, 0), %s FROM scratch.jobs WHERE id = ?1",
                                           columns, columns);
    return db_run(store, error, g_intern_string(sql), "iii", from, owner, parent)
               ? sqlite3_last_insert_rowid(store->db)
               : 0;
}

static bool empty_job(Store *store, int64_t from, int64_t job, GError **error)
{
    for (const LineKind *kind = line_kinds + 1; kind->type; kind++) {
        g_autofree char *sql =
            kind->table ? g_strdup_printf("DELETE FROM main.%s WHERE job = ?", kind->table) : NULL;
        if (sql && !db_run(store, error, g_intern_string(sql), "i", job))
            return false;
    }
    g_autofree char *columns = line_kind_columns(line_kinds);
    g_autofree char *sql = g_strdup_printf(
        "UPDATE main.jobs SET (%s) = (SELECT %s FROM scratch.jobs WHERE id = ?1) WHERE id = ?2", columns,
        columns);
    return db_run(store, error, g_intern_string(sql), "ii", from, job);
}

/* Only the key of an imported file can be there already. */
static bool copy_tables(Store *store, int64_t from, int64_t job, GError **error)
{
    for (const LineKind *kind = line_kinds + 1; kind->type; kind++) {
        if (!kind->table)
            continue;
        g_autofree char *columns = line_kind_columns(kind);
        g_autofree char *sql = g_strdup_printf("INSERT INTO main.%s (job, %s) SELECT ?2, %s FROM scratch.%s "
                                               "WHERE job = ?1 ON CONFLICT DO NOTHING",
                                               kind->table, columns, columns, kind->table);
        if (!db_run(store, error, g_intern_string(sql), "ii", from, job))
            return false;
    }
    return true;
}

#define MENTION(X) X(INT, job) X(TEXT, role) X(INT, step) X(INT, named)
DECLARE_RECORD(Mention, mention, MENTION)

static bool fill_in(Store *store, const Mention *mention, GError **error)
{
    if (streq(mention->role, "rerun_of"))
        return db_run(store, error, "UPDATE main.jobs SET rerun_of = ? WHERE id = ?", "ii", mention->named,
                      mention->job);
    g_autofree char *path = NULL;
    if (streq(mention->role, "confirmation"))
        path = g_strdup("$.bisect.confirmation");
    else if (streq(mention->role, "step") && mention->step >= 0 && mention->step <= G_MAXINT16)
        path = g_strdup_printf("$.bisect.steps[%d].job", (int)mention->step);
    return !path ||
           db_run(store, error, "UPDATE main.jobs SET findings = json_replace(findings, ?, ?) WHERE id = ?",
                  "tii", path, mention->named, mention->job);
}

/* Puts in the ids of the jobs that this one names, and its own id where it is named. */
static bool resolve_mentions(Store *store, int64_t job, GError **error)
{
    g_autoptr(GPtrArray) mentions =
        db_records(store, mention_type(), error,
                   "SELECT m.job, m.role, m.step, e.job AS named FROM main.mentions m JOIN main.identities e "
                   "USING (uid) "
                   "WHERE m.job = ?1 UNION SELECT m.job, m.role, m.step, e.job FROM main.identities e "
                   "JOIN main.mentions m USING (uid) WHERE e.job = ?1",
                   "i", job);
    if (!mentions)
        return false;
    EACH(const Mention, mention, mentions)
        if (!fill_in(store, mention, error))
            return false;
    return true;
}

static bool fill_job(Store *store, int64_t from, int64_t job, GError **error)
{
    return copy_tables(store, from, job, error) && archived_history_join(store, from, job, error) &&
           db_run(store, error,
                  "REPLACE INTO main.identities SELECT ?2, " SCRATCH_UID ", stamp, strftime('%s', 'now') "
                  "FROM scratch.identities a WHERE job = ?1",
                  "ii", from, job) &&
           resolve_mentions(store, job, error);
}

/* Members get the ids after their sweep's. */
static bool add_entry(Store *store, const ImportOrder *order, int64_t members, EntryOutcome *outcome,
                      GError **error)
{
    int64_t first = 0;
    for (int64_t from = outcome->job; from <= outcome->job + members; from++) {
        int64_t job = add_job(store, from, first, order->owner, error);
        if (!job || !fill_job(store, from, job, error) || !order->place(from, job, order->data, error))
            return false;
        first = first ? first : job;
    }
    outcome->job = first;
    outcome->is_new = true;
    return true;
}

static bool replace_entry(Store *store, const Overlap *overlap, EntryOutcome *outcome, GError **error)
{
    for (int64_t i = 0; i <= overlap->members; i++)
        if (!empty_job(store, outcome->job + i, overlap->job + i, error) ||
            !fill_job(store, outcome->job + i, overlap->job + i, error))
            return false;
    outcome->job = overlap->job;
    outcome->updated = true;
    return true;
}

static bool store_entry(Store *store, const ImportOrder *order, EntryOutcome *outcome, GError **error)
{
    g_autoptr(Overlap) overlap = find_overlap(store, outcome->job, error);
    if (!overlap)
        return false;
    int64_t count = overlap->members + 1;
    if (overlap->distinct_uids != count || (overlap->known && overlap->in_place != count))
        set_text(&outcome->error, "it has the uid of another job");
    else if (!overlap->job && !overlap->same_file)
        return add_entry(store, order, overlap->members, outcome, error);
    else if (!overlap->is_later)
        outcome->job = overlap->job ? overlap->job : overlap->same_file;
    else if (overlap->owner == order->owner || order->may_replace_any)
        return replace_entry(store, overlap, outcome, error);
    else
        set_text(&outcome->error, "it has changed, and only the user who imported it and the daemon's user "
                                  "may replace it");
    return true;
}

bool archived_jobs_store(Store *store, const ImportOrder *order, GPtrArray *outcomes, GError **error)
{
    if (!db_run(store, error, "ATTACH ? AS scratch", "t", order->scratch))
        return false;
    bool stored = db_begin(store, true, error);
    EACH(EntryOutcome, outcome, outcomes) {
        stored = stored && (outcome->error || store_entry(store, order, outcome, error));
        if (outcome->error)
            outcome->job = 0;
    }
    stored = db_end(store, stored, error);
    db_script(store, "DETACH scratch", NULL);
    return stored;
}
