/* The scratch database is attached as `arriving`, and rows are copied by SQL alone, since this is done on the
 * loop. In the statements, ?1 is a job's id there and ?2 its id here.
 *
 * A job that this host measured is never changed. One that came before is replaced, under the same id, by a
 * later stamp. */
#include "daemon/store/arrivals.h"

#include "daemon/store/archive_lines.h"
#include "daemon/store/confluence.h"
#include "daemon/store/db.h"

#define ARRIVING_UID "substr(a.uid, 21)"

/* How an entry stands to what is stored. */
#define STANDING(X)                                                                                          \
    X(INT, members)                                                                                          \
    X(INT, distinct_uids)                                                                                    \
    X(ID, job)        /* that has its first uid */                                                           \
    X(BOOL, is_later) /* than that, which came in an archive */                                              \
    X(INT, owner)                                                                                            \
    X(INT, known)    /* how many of its uids are stored, */                                                  \
    X(INT, in_place) /* and how many of those as the same member of that job */                              \
    X(ID, namesake)  /* a job that was imported from the same file */
DECLARE_RECORD(Standing, standing, STANDING)

static Standing *find_standing(Store *store, int64_t first, GError **error)
{
    g_autoptr(GPtrArray) rows = db_records(
        store, standing_type(), error,
        "WITH entry AS (SELECT a.job - ?1 AS member, " ARRIVING_UID " AS uid, a.stamp, e.job, "
        "  e.stamp AS stored FROM arriving.identities a LEFT JOIN main.identities e ON e.uid = " ARRIVING_UID
        "  WHERE a.job BETWEEN ?1 AND ?1 + (SELECT members FROM arriving.jobs WHERE id = ?1)) "
        "SELECT (SELECT count(*) - 1 FROM entry) AS members, "
        "(SELECT count(DISTINCT uid) FROM entry) AS distinct_uids, head.job, j.owner, "
        "j.origin IS NOT NULL AND head.stamp > head.stored AS 'is_later:bool', "
        "(SELECT count(job) FROM entry) AS known, "
        "(SELECT count(*) FROM entry WHERE job = head.job + member AND j.parent IS NULL "
        "  AND j.members = (SELECT max(member) FROM entry)) AS in_place, "
        "(SELECT iif(count(i.job) = count(*), min(i.job), NULL) FROM arriving.imports a "
        "  LEFT JOIN main.imports i USING (key) WHERE a.job = ?1) AS namesake "
        "FROM entry head LEFT JOIN main.jobs j ON j.id = head.job WHERE head.member = 0",
        "i", first);
    return rows ? g_ptr_array_steal_index(rows, 0) : NULL;
}

static int64_t add_job(Store *store, int64_t from, int64_t parent, int64_t owner, GError **error)
{
    g_autofree char *columns = line_kind_columns(line_kinds);
    g_autofree char *sql = g_strdup_printf("INSERT INTO main.jobs (owner, attached, parent, %s) "
                                           "SELECT ?2, 0, nullif(?3, 0), %s FROM arriving.jobs WHERE id = ?1",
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
        "UPDATE main.jobs SET (%s) = (SELECT %s FROM arriving.jobs WHERE id = ?1) WHERE id = ?2", columns,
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
        g_autofree char *sql = g_strdup_printf("INSERT INTO main.%s (job, %s) SELECT ?2, %s FROM arriving.%s "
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
    return copy_tables(store, from, job, error) && confluence_join(store, from, job, error) &&
           db_run(store, error,
                  "REPLACE INTO main.identities SELECT ?2, " ARRIVING_UID ", stamp, strftime('%s', 'now') "
                  "FROM arriving.identities a WHERE job = ?1",
                  "ii", from, job) &&
           resolve_mentions(store, job, error);
}

/* Members get the ids after their sweep's. */
static bool add_entry(Store *store, const Landing *landing, int64_t members, Arrival *arrival, GError **error)
{
    int64_t first = 0;
    for (int64_t from = arrival->job; from <= arrival->job + members; from++) {
        int64_t job = add_job(store, from, first, landing->owner, error);
        if (!job || !fill_job(store, from, job, error) || !landing->place(from, job, landing->data, error))
            return false;
        first = first ? first : job;
    }
    arrival->job = first;
    arrival->is_new = true;
    return true;
}

static bool replace_entry(Store *store, const Standing *standing, Arrival *arrival, GError **error)
{
    for (int64_t i = 0; i <= standing->members; i++)
        if (!empty_job(store, arrival->job + i, standing->job + i, error) ||
            !fill_job(store, arrival->job + i, standing->job + i, error))
            return false;
    arrival->job = standing->job;
    arrival->updated = true;
    return true;
}

static bool store_entry(Store *store, const Landing *landing, Arrival *arrival, GError **error)
{
    g_autoptr(Standing) standing = find_standing(store, arrival->job, error);
    if (!standing)
        return false;
    int64_t count = standing->members + 1;
    if (standing->distinct_uids != count || (standing->known && standing->in_place != count))
        set_text(&arrival->error, "it has the uid of another job");
    else if (!standing->job && !standing->namesake)
        return add_entry(store, landing, standing->members, arrival, error);
    else if (!standing->is_later)
        arrival->job = standing->job ? standing->job : standing->namesake;
    else if (standing->owner == landing->owner || landing->may_replace_any)
        return replace_entry(store, standing, arrival, error);
    else
        set_text(&arrival->error, "it has changed, and only the user who imported it and the daemon's user "
                                  "may replace it");
    return true;
}

bool arrivals_store(Store *store, const Landing *landing, GPtrArray *arrivals, GError **error)
{
    if (!db_run(store, error, "ATTACH ? AS arriving", "t", landing->scratch))
        return false;
    bool stored = db_begin(store, true, error);
    EACH(Arrival, arrival, arrivals) {
        stored = stored && (arrival->error || store_entry(store, landing, arrival, error));
        if (arrival->error)
            arrival->job = 0;
    }
    stored = db_end(store, stored, error);
    db_script(store, "DETACH arriving", NULL);
    return stored;
}
