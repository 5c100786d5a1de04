/* A rename moves values to the new name's series, and lists each in the table `renamed`. Undoing it moves
 * those back, so what was measured under either name since then stays where it is. */
#include "daemon/store/rename.h"

#include <inttypes.h>

#include "daemon/store/db.h"

/* `shared` is a job that measured both, and `later` the name that a later rename took the values on to. */
#define SUCCESSION(X) X(INT, old) X(INT, new) X(ID, shared) X(TEXT, later)
DECLARE_RECORD(Succession, succession, SUCCESSION)

/* The series `o` is of the job ?1 or of a member of that sweep. And it is of the case or benchmark ?2, while
 * `n` has the name that follows from calling that ?3. */
#define IS_OF_JOB "(o.name = ?1 OR substr(o.name, 1, length(?1) + 1) = ?1 || '[')"
#define IS_RENAMED                                                                                           \
    "(o.case_name = ?2 OR substr(o.case_name, 1, length(?2) + 1) IN (?2 || '[', ?2 || '/')) "                \
    "AND n.case_name = ?3 || substr(o.case_name, length(?2) + 1)"

/* The latest series of the new name is paired with the latest like one of the old name that ends no later. */
static const char heirs[] =
    "WITH s AS (SELECT *, (SELECT max(ordinal) FROM measurements WHERE series = id) AS last "
    "  FROM series o WHERE " IS_OF_JOB "), "
    "n AS (SELECT *, row_number() OVER (PARTITION BY case_name, name, variant, metric, device, "
    "  method ORDER BY last DESC, id DESC) AS age FROM s WHERE last IS NOT NULL), "
    "pairs AS (SELECT o.id AS old, n.id AS new, "
    "  row_number() OVER (PARTITION BY n.id ORDER BY o.last DESC, o.id DESC) AS age "
    "  FROM s o JOIN n USING (name, variant, metric, device, method) "
    "  WHERE n.age = 1 AND o.id <> n.id AND o.last <= n.last AND " IS_RENAMED ") "
    "SELECT old, new, (SELECT job FROM measurements WHERE series = old "
    "  INTERSECT SELECT job FROM measurements WHERE series = new) AS shared "
    "FROM pairs WHERE age = 1 ORDER BY shared DESC";

/* Where a name was joined to itself several times, only the last is found. */
static const char joined[] =
    "SELECT r.old, r.new, (SELECT s.case_name FROM renamed l JOIN series s ON s.id = l.new "
    "  WHERE l.old = r.new AND l.turn > r.turn LIMIT 1) AS later "
    "FROM (SELECT old, new, max(turn) AS turn FROM renamed GROUP BY old, new) r "
    "JOIN series o ON o.id = r.old JOIN series n ON n.id = r.new "
    "WHERE " IS_OF_JOB " AND " IS_RENAMED " AND (later IS NULL OR ?2 <> ?3) ORDER BY later IS NULL";

/* A pair that stands in the way comes first. */
static bool check_plan(const Rename *plan, const char *name, const char *from, const char *to, GError **error)
{
    if (plan->successions->len == 0 && plan->undo)
        return fail(error, ERROR_INPUT, "\"%s\" has no series of \"%s\" that was joined to one of \"%s\"",
                    name, from, to);
    if (plan->successions->len == 0)
        return fail(error, ERROR_INPUT,
                    "\"%s\" has no series of \"%s\" that one of \"%s\" follows: measure the new name first",
                    name, from, to);
    const Succession *first = plan->successions->pdata[0];
    if (first->shared)
        return fail(error, ERROR_INPUT,
                    "job %" PRId64 " measured both \"%s\" and \"%s\", so they are two cases", first->shared,
                    from, to);
    if (first->later)
        return fail(error, ERROR_INPUT, "\"%s\" has since been joined to \"%s\": undo that first", to,
                    first->later);
    return true;
}

static bool find_owners(Store *store, Rename *plan, GError **error)
{
    g_autoptr(json_t) pairs = records_to_json(succession_type(), plan->successions);
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT DISTINCT j.owner FROM json_each(?) pair CROSS JOIN measurements m "
                "ON m.series IN (json_extract(pair.value, '$.old'), json_extract(pair.value, '$.new')) "
                "CROSS JOIN jobs j ON j.id = m.job",
                "j", pairs);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        int64_t owner = json_get_int(json_array_get(rows, i), "owner");
        g_array_append_val(plan->owners, owner);
    }
    return rows != NULL;
}

Rename *rename_plan(Store *store, const char *name, const char *from, const char *to, bool undo,
                    GError **error)
{
    GPtrArray *pairs =
        db_records(store, succession_type(), error, undo ? joined : heirs, "ttt", name, from, to);
    if (!pairs)
        return NULL;
    g_autoptr(Rename) plan = g_new(Rename, 1);
    *plan = (Rename){ undo, pairs, g_array_new(false, false, sizeof(int64_t)) };
    if (!check_plan(plan, name, from, to, error) || !find_owners(store, plan, error))
        return NULL;
    return g_steal_pointer(&plan);
}

bool rename_apply(Store *store, const Rename *plan, GError **error)
{
    static const char *const joining[] = {
        "INSERT INTO renamed (old, new, job, case_position) "
        "SELECT ?1, ?2, job, case_position FROM measurements WHERE series = ?1",
        "UPDATE measurements SET series = ?2 WHERE series = ?1",
    };
    static const char *const separating[] = {
        "UPDATE measurements SET series = ?1 WHERE series = ?2 AND (job, case_position) IN "
        "(SELECT job, case_position FROM renamed WHERE (old, new) = (?1, ?2))",
        "DELETE FROM renamed WHERE (old, new) = (?1, ?2)",
    };
    const char *const *steps = plan->undo ? separating : joining;
    if (!db_begin(store, true, error))
        return false;
    bool moved = true;
    EACH(const Succession, pair, plan->successions)
        moved = moved && db_run(store, error, steps[0], "ii", pair->old, pair->new) &&
                db_run(store, error, steps[1], "ii", pair->old, pair->new);
    return db_end(store, moved, error);
}

void rename_free(Rename *plan)
{
    if (!plan)
        return;
    g_ptr_array_unref(plan->successions);
    g_array_unref(plan->owners);
    g_free(plan);
}
