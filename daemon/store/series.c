#include "daemon/store/series.h"

#include "daemon/store/db.h"

/* The series' id, or 0 on failure. */
static int64_t find_or_add(Store *store, const Subject *s, const Figure *figure, GError **error)
{
    if (!db_run(
            store, error,
            "INSERT INTO series (name, case_name, variant, metric, device, workload, method, unit, better) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            "ttttttttt", s->name, s->case_name, s->variant, figure->metric, s->device, s->workload, s->method,
            figure->unit, better_names[figure->better]))
        return 0;
    if (sqlite3_changes(store->db))
        return sqlite3_last_insert_rowid(store->db);
    g_autoptr(json_t) rows = db_rows(
        store, error,
        "SELECT id FROM series WHERE (name, case_name, variant, metric, device, workload, method) = "
        "(?, ?, ?, ?, ?, ?, ?)",
        "ttttttt", s->name, s->case_name, s->variant, figure->metric, s->device, s->workload, s->method);
    return json_get_int(json_array_get(rows, 0), "id");
}

bool series_add(Store *store, const Subject *subject, const Figure *figure, GError **error)
{
    int64_t series = find_or_add(store, subject, figure, error);
    g_autoptr(json_t) value = json_finite(figure->value);
    return series &&
           db_run(store, error, "REPLACE INTO measurements VALUES (?, ?, ?, ?, ?, ?)", "iiiijt", subject->job,
                  subject->case_position, series, subject->ordinal, value, figure->why);
}

/* Two jobs may have one name, second and revision, and then agree by chance in a counter. So a stored job
 * holds the figures only if it contradicts none of them. A dump gives 15 digits. */
bool series_remove_stored(Store *store, const Subject *s, const char *revision, GArray *figures,
                          int64_t *holder, GError **error)
{
    g_autoptr(json_t) given = json_array();
    for (guint i = 0; i < figures->len; i++) {
        const Figure *figure = &g_array_index(figures, Figure, i);
        json_array_append_new(given, json_pack("[so]", figure->metric, json_finite(figure->value)));
    }
    g_autoptr(json_t) held = db_rows(
        store, error,
        "WITH given AS (SELECT key AS place, json_extract(value, '$[0]') AS metric, "
        "  json_extract(value, '$[1]') AS number FROM json_each(?9)), "
        "found AS (SELECT place, j.id AS job, "
        "  (m.value IS number OR abs(m.value - number) <= abs(number) * 1e-14) IS TRUE AS same "
        "  FROM given CROSS JOIN series s CROSS JOIN jobs j INDEXED BY jobs_by_time CROSS JOIN variants v "
        "  CROSS JOIN measurements m INDEXED BY measurements_by_series "
        "  WHERE (s.name, s.case_name, s.variant, s.metric, s.device, s.workload, s.method) = "
        "  (?1, ?2, ?3, given.metric, ?4, ?5, ?6) AND (j.measured_at, j.name) = (?7, ?1) "
        "  AND (v.job, v.name) = (j.id, ?3) AND v.revision IS ?8 "
        "  AND (m.series, m.ordinal, m.job) = (s.id, coalesce(v.ordinal, ?7), j.id)) "
        "SELECT place, min(job) AS job FROM found WHERE job NOT IN (SELECT job FROM found WHERE NOT same) "
        "GROUP BY place ORDER BY place",
        "ttttttitj", s->name, s->case_name, s->variant, s->device, s->workload, s->method, s->ordinal,
        revision, given);
    if (!*holder)
        *holder = json_get_int(json_array_get(held, 0), "job");
    for (size_t i = json_array_size(held); i > 0; i--)
        g_array_remove_index(figures, (guint)json_get_int(json_array_get(held, i - 1), "place"));
    return held != NULL;
}

GPtrArray *series_list(Store *store, int64_t after, GError **error)
{
    return db_records(
        store, series_history_type(), error,
        "SELECT id AS series, name, case_name AS 'case', variant, metric, device, unit, better, "
        "workload, method FROM series WHERE id > ? ORDER BY id LIMIT 500",
        "i", after);
}

GPtrArray *series_points(Store *store, const SeriesHistory *series, bool with_last, GError **error)
{
    return db_records(
        store, series_point_type(), error,
        "SELECT m.job, v.revision, j.measured_at AS 'time:time', m.value FROM measurements m "
        "CROSS JOIN jobs j ON j.id = m.job CROSS JOIN variants v ON v.job = m.job AND v.name = ?2 "
        "WHERE m.series = ?1 AND m.value IS NOT NULL AND NOT v.dirty AND (?3 OR v.ref IS NOT '@last') "
        "ORDER BY m.ordinal, m.job",
        "iti", series->series, series->variant, (int64_t)with_last);
}
