#include "daemon/store/overlap.h"

#include "daemon/store/db.h"
#include "schema/protocol.h"

/* Sets `*holder` to a job that has the result's values, or to 0. A dump gives 15 digits of each. */
static bool find_holder(Store *store, const json_t *header, const char *name, const json_t *result,
                        int64_t *holder, GError **error)
{
    const char *variant = json_text_at(result, IMPORTED_VARIANT);
    const json_t *facts = json_object_get(json_object_get(header, "variants"), variant);
    *holder = 0;
    for (size_t i = IMPORTED_VALUES; i < json_array_size(result) && (i == IMPORTED_VALUES || *holder);
         i += 2) {
        const json_t *value = json_array_get(result, i + 1);
        g_autoptr(json_t) rows = db_rows(
            store, error,
            "SELECT j.id FROM series s CROSS JOIN jobs j INDEXED BY jobs_by_time CROSS JOIN variants v "
            "CROSS JOIN measurements m INDEXED BY measurements_by_series "
            "WHERE (s.name, s.case_name, s.variant, s.metric, s.device, s.workload, s.method) = "
            "(?1, ?2, ?3, ?4, ?5, ?6, ?7) AND (j.measured_at, j.name) = (?8, ?1) "
            "AND (v.job, v.name) = (j.id, ?3) AND v.revision IS ?9 "
            "AND (m.series, m.ordinal, m.job) = (s.id, coalesce(v.ordinal, ?8), j.id) "
            "AND (m.value IS ?10 OR abs(m.value - ?10) <= abs(?10) * 1e-14) LIMIT 1",
            "tttttttitj", json_get_text(header, "name"), name, variant, json_text_at(result, i),
            json_get_text(facts, "device"), json_get_text_or(facts, "workload", ""),
            json_get_text(facts, "method"), json_get_int(header, "time"), json_get_text(facts, "revision"),
            json_is_number(value) ? value : NULL);
        if (!rows)
            return false;
        *holder = json_get_int(json_array_get(rows, 0), "id");
    }
    return true;
}

bool overlap_remove(Store *store, json_t *part, int64_t *holder, GError **error)
{
    json_t *cases = json_object_get(part, "cases");
    int64_t last = 0;
    for (size_t i = json_array_size(cases); i-- > 0;) {
        json_t *entry = json_array_get(cases, i);
        for (size_t at = json_array_size(entry); at-- > IMPORTED_RESULTS;) {
            int64_t job;
            if (!find_holder(store, json_object_get(part, "job"), json_text_at(entry, IMPORTED_NAME),
                             json_array_get(entry, at), &job, error))
                return false;
            if (job) {
                json_array_remove(entry, at);
                last = job;
            }
        }
        if (json_array_size(entry) == IMPORTED_RESULTS)
            json_array_remove(cases, i);
    }
    *holder = json_array_size(cases) ? 0 : last;
    return true;
}
