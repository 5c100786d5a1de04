#include "daemon/store/twins.h"

#include "daemon/store/db.h"

#define TWIN(X) X(INT, job)
DECLARE_RECORD(Twin, twin, TWIN)

struct Twins {
    Store *store;
    const char *revision;
    GPtrArray *jobs; /* Twin */
    GHashTable
        *gaps; /* by "PARITY CASE", the Twin in which that case has no value; NULL until it is needed */
};

Twins *twins_find(Store *store, const Subject *subject, const char *revision, int64_t except, GError **error)
{
    GPtrArray *jobs =
        db_records(store, twin_type(), error,
                   "SELECT v.job FROM jobs j INDEXED BY jobs_by_time CROSS JOIN variants v ON v.job = j.id "
                   "WHERE (j.measured_at, j.name, v.name, v.device, v.method) = (?, ?, ?, ?, ?) AND "
                   "v.revision IS ? AND j.id <> ?",
                   "ittttti", subject->ordinal, subject->name, subject->variant, subject->device,
                   subject->method, revision, except);
    return jobs ? g_memdup2(&(Twins){ store, revision, jobs, NULL }, sizeof(Twins)) : NULL;
}

void twins_free(Twins *twins)
{
    if (!twins)
        return;
    g_ptr_array_unref(twins->jobs);
    g_clear_pointer(&twins->gaps, g_hash_table_unref);
    g_free(twins);
}

/* No index leads from a case's name to a job's row, so each twin's are read once. */
static bool load_gaps(Twins *twins, const char *variant, GError **error)
{
    twins->gaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH(Twin, twin, twins->jobs) {
        g_autoptr(GPtrArray) gaps =
            db_texts(twins->store, error,
                     "SELECT r.parity || ' ' || c.name FROM comparisons r CROSS JOIN cases c "
                     "ON (c.job, c.position) = (r.job, r.case_position) WHERE (r.job, r.variant, r.rounds) = "
                     "(?, ?, 0)",
                     "it", twin->job, variant);
        if (!gaps)
            return false;
        EACH(const char, gap, gaps)
            g_hash_table_insert(twins->gaps, g_strdup(gap), twin);
    }
    return true;
}

int64_t twins_remove_stored(Twins *twins, const Subject *subject, const char *parity, GArray *figures,
                            GError **error)
{
    if (twins->jobs->len == 0)
        return 0;
    if (figures->len) {
        int64_t holder = 0;
        if (!series_remove_stored(twins->store, subject, twins->revision, figures, &holder, error))
            return -1;
        return figures->len ? 0 : holder;
    }
    if (!twins->gaps && !load_gaps(twins, subject->variant, error))
        return -1;
    g_autofree char *gap = g_strjoin(" ", parity, subject->case_name, NULL);
    const Twin *twin = g_hash_table_lookup(twins->gaps, gap);
    return twin ? twin->job : 0;
}

bool twins_place(const Twins *twins, int64_t owner, int64_t ordinal, GError **error)
{
    Store *store = twins->store;
    EACH(const Twin, twin, twins->jobs) {
        if (!db_run(store, error,
                    "UPDATE variants SET ordinal = ?2 WHERE job = ?1 AND role = 'imported' AND ordinal IS "
                    "NULL AND "
                    "(SELECT owner FROM jobs WHERE id = ?1) = ?3 AND (SELECT count(*) FROM variants WHERE "
                    "job = ?1) = 1",
                    "iii", twin->job, ordinal, owner))
            return false;
        if (sqlite3_changes(store->db) &&
            !db_run(store, error, "UPDATE measurements SET ordinal = ?2 WHERE job = ?1", "ii", twin->job,
                    ordinal))
            return false;
    }
    return true;
}
