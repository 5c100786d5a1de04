#include "daemon/store/evidence.h"

#include "daemon/store/db.h"

/* A job's owner can annotate it with anything, which must not keep others from their history. */
GPtrArray *evidence_bisections(Store *store, const char *name, bool with_ab, GError **error)
{
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT id AS job, json_extract(findings, '$.bisect') AS 'result:json' FROM jobs "
                "WHERE name IN (?1, '" BISECT_PREFIX "' || ?1) AND (?2 OR NOT ab) "
                "AND instr(findings, '\"bisect\"') ORDER BY id DESC",
                "ti", name, (int64_t)with_ab);
    GPtrArray *bisections = rows ? records_new(stored_bisection_type()) : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        StoredBisection *stored = stored_bisection_from_json(json_array_get(rows, i), NULL);
        if (stored)
            g_ptr_array_add(bisections, stored);
    }
    return bisections;
}

CasePosition *evidence_own_case(Store *store, const SeriesHistory *series, int64_t job, GError **error)
{
    g_autoptr(GPtrArray) found =
        db_records(store, case_position_type(), error,
                   "SELECT coalesce(c.name, '') AS name, m.case_position AS position "
                   "FROM measurements m INDEXED BY measurements_by_series LEFT JOIN cases c "
                   "ON (c.job, c.position) = (m.job, m.case_position) WHERE m.series = ? AND m.job = ?",
                   "ii", series->series, job);
    g_assert(!found || found->len);
    return found ? g_ptr_array_steal_index(found, 0) : NULL;
}

bool evidence_find_case(Store *store, const SeriesHistory *series, int64_t job, const char *case_name,
                        int64_t *position, GError **error)
{
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT position FROM cases c CROSS JOIN measurements m "
                "ON (m.job, m.case_position) = (c.job, c.position) CROSS JOIN series s ON s.id = m.series "
                "WHERE (c.job, c.name, s.metric, s.device) = (?, ?, ?, ?) AND value IS NOT NULL LIMIT 1",
                "ittt", job, case_name, series->metric, series->device);
    *position = json_array_size(rows) ? json_get_int(json_array_get(rows, 0), "position") : NO_INT;
    return rows != NULL;
}
