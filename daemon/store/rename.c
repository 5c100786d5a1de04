/* A rename moves values to the new name's series, and lists each in the table `renamed`. Undoing it moves
 * those back, so what was measured under either name since then stays where it is. */
#include "daemon/store/rename.h"

#include <inttypes.h>

#include "daemon/store/db.h"
#include "schema/util/json.h"

/* The latest series of the new name is paired with the latest like one of the old name that ends no later. */
static json_t *find_heirs(Store *store, const char *name, const char *from, const char *to, GError **error)
{
    return db_rows(
        store, error,
        "WITH s AS (SELECT *, (SELECT max(ordinal) FROM measurements WHERE series = id) AS last "
        "  FROM series WHERE name = ?1 OR substr(name, 1, length(?1) + 1) = ?1 || '['), "
        "n AS (SELECT *, row_number() OVER (PARTITION BY case_name, name, variant, metric, device, "
        "  method ORDER BY last DESC, id DESC) AS age FROM s WHERE last IS NOT NULL), "
        "pairs AS (SELECT o.id AS old, n.id AS new, "
        "  row_number() OVER (PARTITION BY n.id ORDER BY o.last DESC, o.id DESC) AS age FROM s o JOIN n "
        "  ON (n.case_name, n.name, n.variant, n.metric, n.device, n.method) = "
        "  (?3 || substr(o.case_name, length(?2) + 1), o.name, o.variant, o.metric, o.device, o.method) "
        "  WHERE n.age = 1 AND o.id <> n.id AND o.last <= n.last "
        "  AND (o.case_name = ?2 OR substr(o.case_name, 1, length(?2) + 1) IN (?2 || '[', ?2 || '/'))) "
        "SELECT old, new, (SELECT job FROM measurements WHERE series = old "
        "  INTERSECT SELECT job FROM measurements WHERE series = new) AS shared "
        "FROM pairs WHERE age = 1 ORDER BY shared DESC",
        "ttt", name, from, to);
}

static json_t *plan_joining(Store *store, const char *name, const char *from, const char *to, GError **error)
{
    g_autoptr(json_t) pairs = find_heirs(store, name, from, to, error);
    if (!pairs)
        return NULL;
    if (json_array_size(pairs) == 0)
        return fail_null(
            error, ERROR_INPUT,
            "\"%s\" has no series of \"%s\" that one of \"%s\" follows: measure the new name first", name,
            from, to);
    int64_t shared = json_get_int(json_array_get(pairs, 0), "shared");
    if (shared)
        return fail_null(error, ERROR_INPUT,
                         "job %" PRId64 " measured both \"%s\" and \"%s\", so they are two cases", shared,
                         from, to);
    return g_steal_pointer(&pairs);
}

/* `later` is the name that a later rename took the values on to. Where a name was joined to itself several
 * times, only the last is found. */
static json_t *find_joined(Store *store, const char *name, const char *from, const char *to, GError **error)
{
    return db_rows(
        store, error,
        "SELECT r.old, r.new, (SELECT s.case_name FROM renamed l JOIN series s ON s.id = l.new "
        "  WHERE l.old = r.new AND l.turn > r.turn LIMIT 1) AS later "
        "FROM (SELECT old, new, max(turn) AS turn FROM renamed GROUP BY old, new) r "
        "JOIN series o ON o.id = r.old JOIN series n ON n.id = r.new "
        "WHERE (o.name = ?1 OR substr(o.name, 1, length(?1) + 1) = ?1 || '[') "
        "AND (o.case_name = ?2 OR substr(o.case_name, 1, length(?2) + 1) IN (?2 || '[', ?2 || '/')) "
        "AND n.case_name = ?3 || substr(o.case_name, length(?2) + 1) AND (later IS NULL OR ?2 <> ?3) "
        "ORDER BY later IS NULL",
        "ttt", name, from, to);
}

static json_t *plan_separating(Store *store, const char *name, const char *from, const char *to,
                               GError **error)
{
    g_autoptr(json_t) pairs = find_joined(store, name, from, to, error);
    if (!pairs)
        return NULL;
    if (json_array_size(pairs) == 0)
        return fail_null(error, ERROR_INPUT,
                         "\"%s\" has no series of \"%s\" that was joined to one of \"%s\"", name, from, to);
    const char *later = json_get_text(json_array_get(pairs, 0), "later");
    if (later)
        return fail_null(error, ERROR_INPUT, "\"%s\" has since been joined to \"%s\": undo that first", to,
                         later);
    return g_steal_pointer(&pairs);
}

static bool find_owners(Store *store, const json_t *pairs, GArray *owners, GError **error)
{
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT DISTINCT j.owner FROM json_each(?) pair CROSS JOIN measurements m "
                "ON m.series IN (json_extract(pair.value, '$.old'), json_extract(pair.value, '$.new')) "
                "CROSS JOIN jobs j ON j.id = m.job",
                "j", pairs);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        int64_t owner = json_get_int(json_array_get(rows, i), "owner");
        g_array_append_val(owners, owner);
    }
    return rows != NULL;
}

Rename *rename_plan(Store *store, const char *name, const char *from, const char *to, bool undo,
                    GError **error)
{
    g_autoptr(json_t) pairs = (undo ? plan_separating : plan_joining)(store, name, from, to, error);
    if (!pairs)
        return NULL;
    g_autoptr(Rename) plan = g_new(Rename, 1);
    *plan = (Rename){ .undo = undo,
                      .successions = g_array_new(false, false, sizeof(Succession)),
                      .owners = g_array_new(false, false, sizeof(int64_t)) };
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        Succession succession = { json_get_int(pair, "old"), json_get_int(pair, "new") };
        g_array_append_val(plan->successions, succession);
    }
    return find_owners(store, pairs, plan->owners, error) ? g_steal_pointer(&plan) : NULL;
}

static bool join(Store *store, const Succession *pair, GError **error)
{
    return db_run(store, error,
                  "INSERT INTO renamed (old, new, job, case_position) "
                  "SELECT ?1, ?2, job, case_position FROM measurements WHERE series = ?1",
                  "ii", pair->old_series, pair->new_series) &&
           db_run(store, error, "UPDATE measurements SET series = ?2 WHERE series = ?1", "ii",
                  pair->old_series, pair->new_series);
}

static bool separate(Store *store, const Succession *pair, GError **error)
{
    return db_run(store, error,
                  "UPDATE measurements SET series = ?1 WHERE series = ?2 AND (job, case_position) IN "
                  "(SELECT job, case_position FROM renamed WHERE (old, new) = (?1, ?2))",
                  "ii", pair->old_series, pair->new_series) &&
           db_run(store, error, "DELETE FROM renamed WHERE (old, new) = (?, ?)", "ii", pair->old_series,
                  pair->new_series);
}

bool rename_apply(Store *store, const Rename *plan, GError **error)
{
    if (!db_begin(store, true, error))
        return false;
    bool moved = true;
    for (guint i = 0; moved && i < plan->successions->len; i++)
        moved =
            (plan->undo ? separate : join)(store, &g_array_index(plan->successions, Succession, i), error);
    return db_end(store, moved, error);
}

void rename_free(Rename *plan)
{
    if (!plan)
        return;
    g_array_unref(plan->successions);
    g_array_unref(plan->owners);
    g_free(plan);
}
