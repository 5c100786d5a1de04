#include "daemon/store/series.h"

#include "daemon/store/db.h"
#include "schema/words.h"

/* The series' id, or 0 on failure. */
static int64_t find_or_add(Store *store, const Subject *s, const char *metric, const json_t *kind,
                           GError **error)
{
    if (!db_run(
            store, error,
            "INSERT INTO series (name, case_name, variant, metric, device, workload, method, unit, better) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            "ttttttttt", s->name, s->case_name, s->variant, metric, s->device, s->workload, s->method,
            json_get_text_or(kind, "unit", metric_unit(metric)),
            kind ? json_get_text(kind, "better") : "lower"))
        return 0;
    if (sqlite3_changes(store->db))
        return sqlite3_last_insert_rowid(store->db);
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT id FROM series WHERE (name, case_name, variant, metric, device, workload, method) = "
                "(?, ?, ?, ?, ?, ?, ?)",
                "ttttttt", s->name, s->case_name, s->variant, metric, s->device, s->workload, s->method);
    return json_get_int(json_array_get(rows, 0), "id");
}

bool series_add_value(Store *store, const Subject *subject, const char *metric, const json_t *value,
                      const json_t *units, GError **error)
{
    int64_t series = find_or_add(store, subject, metric, json_object_get(units, metric), error);
    return series && db_run(store, error, "REPLACE INTO measurements VALUES (?, ?, ?, ?, ?, ?)", "iiiijt",
                            subject->job, subject->case_position, series, subject->ordinal,
                            json_is_number(value) ? value : NULL, json_string_value(value));
}

bool series_add_values(Store *store, const Subject *subject, json_t *metrics, const json_t *units,
                       GError **error)
{
    const char *metric;
    json_t *value;
    json_object_foreach(metrics, metric, value)
        if (!series_add_value(store, subject, metric, value, units, error))
            return false;
    return true;
}
