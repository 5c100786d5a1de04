/* Two jobs may have one name, second and revision, and then agree by chance in a counter. So a stored job
 * holds a result's values only if it contradicts none of them. */
#include "daemon/store/overlap.h"

#include "daemon/store/db.h"
#include "schema/protocol.h"

/* The {job, same} of each job that has a value where the result has that at `at`. A dump gives 15 digits. */
static json_t *find_namesakes(Store *store, const json_t *header, const char *name, const json_t *result,
                              size_t at, GError **error)
{
    const char *variant = json_text_at(result, IMPORTED_VARIANT);
    const json_t *facts = json_object_get(json_object_get(header, "variants"), variant);
    const json_t *value = json_array_get(result, at + 1);
    return db_rows(store, error,
                   "SELECT j.id AS job, (m.value IS ?10 OR abs(m.value - ?10) <= abs(?10) * 1e-14) IS TRUE "
                   "AS 'same:bool' "
                   "FROM series s CROSS JOIN jobs j INDEXED BY jobs_by_time CROSS JOIN variants v "
                   "CROSS JOIN measurements m INDEXED BY measurements_by_series "
                   "WHERE (s.name, s.case_name, s.variant, s.metric, s.device, s.workload, s.method) = "
                   "(?1, ?2, ?3, ?4, ?5, ?6, ?7) AND (j.measured_at, j.name) = (?8, ?1) "
                   "AND (v.job, v.name) = (j.id, ?3) AND v.revision IS ?9 "
                   "AND (m.series, m.ordinal, m.job) = (s.id, coalesce(v.ordinal, ?8), j.id)",
                   "tttttttitj", json_get_text(header, "name"), name, variant, json_text_at(result, at),
                   json_get_text(facts, "device"), json_get_text_or(facts, "workload", ""),
                   json_get_text(facts, "method"), json_get_int(header, "time"),
                   json_get_text(facts, "revision"), json_is_number(value) ? value : NULL);
}

/* `found` has the namesakes of each of a result's values. */
static bool contradicts(const json_t *found, int64_t job)
{
    for (size_t i = 0; i < json_array_size(found); i++) {
        const json_t *namesakes = json_array_get(found, i);
        for (size_t j = 0; j < json_array_size(namesakes); j++)
            if (json_get_int(json_array_get(namesakes, j), "job") == job &&
                !json_get_bool(json_array_get(namesakes, j), "same"))
                return true;
    }
    return false;
}

/* A job that has the value with that index, or 0. */
static int64_t find_holder(const json_t *found, size_t index)
{
    const json_t *namesakes = json_array_get(found, index);
    for (size_t i = 0; i < json_array_size(namesakes); i++) {
        int64_t job = json_get_int(json_array_get(namesakes, i), "job");
        if (!contradicts(found, job))
            return job;
    }
    return 0;
}

/* If it removes any, it sets `*holder` to a job that has one of them. */
static bool remove_values(Store *store, const json_t *header, const char *name, json_t *result,
                          int64_t *holder, GError **error)
{
    g_autoptr(json_t) found = json_array();
    for (size_t at = IMPORTED_VALUES; at < json_array_size(result); at += 2) {
        json_t *namesakes = find_namesakes(store, header, name, result, at, error);
        if (!namesakes)
            return false;
        json_array_append_new(found, namesakes);
    }
    for (size_t i = json_array_size(found); i-- > 0;) {
        int64_t job = find_holder(found, i);
        if (!job)
            continue;
        json_array_remove(result, IMPORTED_VALUES + 2 * i + 1);
        json_array_remove(result, IMPORTED_VALUES + 2 * i);
        *holder = job;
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
            json_t *result = json_array_get(entry, at);
            if (!remove_values(store, json_object_get(part, "job"), json_text_at(entry, IMPORTED_NAME),
                               result, &last, error))
                return false;
            if (json_array_size(result) == IMPORTED_VALUES)
                json_array_remove(entry, at);
        }
        if (json_array_size(entry) == IMPORTED_RESULTS)
            json_array_remove(cases, i);
    }
    *holder = json_array_size(cases) ? 0 : last;
    return true;
}
