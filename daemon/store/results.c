#include "daemon/store/results.h"

#include "daemon/store/db.h"
#include "daemon/store/jobs.h"
#include "schema/words.h"

struct Results {
    Store *store;
    sqlite3_stmt *statement;
    bool ended;
};

static const struct {
    const char *key, *condition;
} globs[] = {
    /* A sweep's name selects all its members, and a benchmark's all its cases. */
    { "name", "(j.name GLOB :name OR j.name GLOB :name || '[[]*')" },
    { "case", "(s.case_name GLOB :case OR s.case_name GLOB :case || '[[/]*') "
              "AND s.case_name BETWEEN :from AND :from || x'ff'" },
    { "variant", "s.variant GLOB :variant" },
    { "metric", "s.metric GLOB :metric" },
    { "device", "(s.device GLOB :device OR j.device = :device)" },
    { "revision", "(v.revision GLOB :revision || '*' OR v.ref GLOB :revision)" },
};

static int parameter(const Results *results, const char *key)
{
    g_autofree char *name = g_strconcat(":", key, NULL);
    return sqlite3_bind_parameter_index(results->statement, name);
}

#define COLUMNS                                                                                              \
    "SELECT m.job, s.name, s.case_name AS 'case', s.variant, v.revision, v.dirty AS 'dirty:bool', "          \
    "s.device, "                                                                                             \
    "j.measured_at AS 'time:time', s.metric, m.value, s.unit, s.id AS series, s.better, s.workload, "        \
    "s.method"
#define JOB_AND_VARIANT                                                                                      \
    "CROSS JOIN jobs j ON j.id = m.job CROSS JOIN variants v ON v.job = m.job AND v.name = s.variant "

/* CROSS JOIN fixes the order of the loops, so that no query's cost grows with rows that it does not return. A
 * case's history starts from its series; anything else walks the jobs from the newest, and sorts one at a
 * time. */
static char *build_query(const json_t *filter, GError **error)
{
    bool latest = json_get_bool(filter, "latest"),
         by_series = json_object_get(filter, "case") && !json_object_get(filter, "job");
    g_autoptr(GString) sql = g_string_new(COLUMNS);
    /* Unless a filter picks among a series' values, its index gives the latest at once. */
    bool picks = json_object_get(filter, "revision") || json_object_get(filter, "job") ||
                 json_object_get(filter, "since");
    if (latest)
        g_string_append(sql, ", row_number() OVER (PARTITION BY s.name, s.case_name, s.variant, s.metric, "
                             "s.device ORDER BY m.ordinal DESC, m.job DESC) AS age");
    if (latest && !picks)
        g_string_append(
            sql,
            " FROM series s CROSS JOIN measurements m ON m.series = s.id AND "
            "(m.job, m.case_position) = (SELECT job, case_position FROM measurements WHERE "
            "series = s.id AND value IS NOT NULL ORDER BY ordinal DESC, job DESC LIMIT 1) " JOB_AND_VARIANT);
    else if (by_series)
        g_string_append(sql, " FROM series s CROSS JOIN measurements m ON m.series = s.id " JOB_AND_VARIANT);
    else
        g_string_append(
            sql,
            " FROM jobs j CROSS JOIN measurements m ON m.job = j.id CROSS JOIN series s ON s.id = m.series "
            "CROSS JOIN variants v ON v.job = j.id AND v.name = s.variant ");
    g_string_append(sql, "WHERE m.value IS NOT NULL");
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++) {
        if (json_get_text(filter, globs[i].key))
            g_string_append_printf(sql, " AND %s", globs[i].condition);
        else if (json_object_get(filter, globs[i].key))
            return fail_null(error, ERROR_INPUT, "the request's \"%s\" must be a string", globs[i].key);
    }
    if (json_object_get(filter, "revision") && !by_series)
        g_string_append(sql, " AND EXISTS (SELECT 1 FROM variants WHERE job = j.id AND (revision GLOB "
                             ":revision || '*' OR ref GLOB :revision))");
    if ((latest || by_series) && !json_object_get(filter, "name") && !json_object_get(filter, "job"))
        g_string_append(sql, " AND s.name NOT GLOB '" BISECT_PREFIX "*'");
    if (json_object_get(filter, "job"))
        g_string_append(sql, " AND (j.id = :job OR j.parent = :job)");
    if (json_object_get(filter, "since"))
        g_string_append(sql, " AND j.measured_at >= :since");
    if (latest)
        return g_strdup_printf("SELECT * FROM (%s) WHERE age = 1 ORDER BY name, series LIMIT :limit",
                               sql->str);
    return g_strdup_printf("%s ORDER BY %s, m.case_position, v.position, s.metric LIMIT :limit", sql->str,
                           by_series ? "m.ordinal DESC, m.job DESC" : "j.measured_at DESC, j.id DESC");
}

Results *results_open(Store *store, const json_t *filter, GError **error)
{
    int64_t job = 0, limit = json_get_int(filter, "limit");
    if (json_object_get(filter, "job") && !(job = jobs_resolve(store, json_object_get(filter, "job"), error)))
        return NULL;
    g_autofree char *sql = build_query(filter, error);
    g_autoptr(Results) results = g_new0(Results, 1);
    results->store = store;
    if (!sql || (sqlite3_prepare_v2(store->db, sql, -1, &results->statement, NULL) != SQLITE_OK &&
                 !db_fail(store, error)))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++) {
        /* Brackets are ordinary in our globs, and special in SQLite's. */
        g_autoptr(GString) glob = g_string_new(json_get_text(filter, globs[i].key));
        g_string_replace(glob, "[", "[[]", 0);
        if (parameter(results, globs[i].key))
            sqlite3_bind_text(results->statement, parameter(results, globs[i].key), glob->str, -1,
                              SQLITE_TRANSIENT);
    }
    const char *cases = json_get_text(filter, "case");
    if (cases)
        sqlite3_bind_text(results->statement, parameter(results, "from"), cases, (int)strcspn(cases, "*?"),
                          SQLITE_TRANSIENT);
    const struct {
        const char *key;
        int64_t value;
    } numbers[] = { { "job", job },
                    { "since", json_get_int(filter, "since") },
                    { "limit", limit > 0 ? limit : -1 } };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (parameter(results, numbers[i].key))
            sqlite3_bind_int64(results->statement, parameter(results, numbers[i].key), numbers[i].value);
    return g_steal_pointer(&results);
}

json_t *results_next(Results *results, size_t count, GError **error)
{
    g_autoptr(json_t) rows = json_array();
    while (!results->ended && json_array_size(rows) < count) {
        int status = sqlite3_step(results->statement);
        results->ended = status != SQLITE_ROW;
        if (status != SQLITE_ROW && status != SQLITE_DONE && !db_fail(results->store, error))
            return NULL;
        json_t *row = results->ended ? NULL : db_row_object(results->statement);
        json_object_del(row, "age");
        json_array_append_new(rows, row);
    }
    return g_steal_pointer(&rows);
}

void results_free(Results *results)
{
    if (results)
        sqlite3_finalize(results->statement);
    g_free(results);
}
