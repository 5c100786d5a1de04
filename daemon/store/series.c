#include "daemon/store/series.h"

#include "daemon/store/db.h"
#include "daemon/store/heritage.h"

bool series_add(Store *store, const Subject *subject, const Figure *figure, GError **error)
{
    int64_t series = heritage_find_series(store, subject, figure, error);
    g_autoptr(json_t) value = json_finite(figure->value);
    return series >= 0 && db_run(store, error, "REPLACE INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?)",
                                 "iiiijtt", subject->job, subject->case_position, series, subject->ordinal,
                                 value, figure->why, subject->edition);
}

/* A job that has a value of the figure's series, and whether it is the figure's. */
#define NAMESAKE(X) X(INT, job) X(BOOL, same)
DECLARE_RECORD(Namesake, namesake, NAMESAKE)

/* A dump gives 15 digits. */
static GPtrArray *find_namesakes(Store *store, const Subject *s, const char *revision, const Figure *figure,
                                 GError **error)
{
    g_autoptr(json_t) value = json_finite(figure->value);
    return db_records(
        store, namesake_type(), error,
        "SELECT j.id AS job, (m.value IS ?10 OR abs(m.value - ?10) <= abs(?10) * 1e-14) IS TRUE "
        "AS 'same:bool' "
        "FROM series s CROSS JOIN jobs j INDEXED BY jobs_by_time CROSS JOIN variants v "
        "CROSS JOIN measurements m INDEXED BY measurements_by_series "
        "WHERE (s.name, s.case_name, s.variant, s.metric, s.device, s.method) = "
        "(?1, ?2, ?3, ?4, ?5, ?7) AND ?6 IN (s.workload, s.former) AND (j.measured_at, j.name) = (?8, ?1) "
        "AND (v.job, v.name) = (j.id, ?3) AND v.revision IS ?9 "
        "AND (m.series, m.ordinal, m.job) = (s.id, coalesce(v.ordinal, ?8), j.id)",
        "tttttttitj", s->name, s->case_name, s->variant, figure->metric, s->device, s->workload, s->method,
        s->ordinal, revision, value);
}

/* Two jobs may have one name, second and revision, and then agree by chance in a counter. So a stored job
 * holds the figures only if it contradicts none of them. */
bool series_remove_stored(Store *store, const Subject *subject, const char *revision, GArray *figures,
                          int64_t *holder, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) contradicting = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < figures->len; i++) {
        GPtrArray *namesakes =
            find_namesakes(store, subject, revision, &g_array_index(figures, Figure, i), error);
        if (!namesakes)
            return false;
        g_ptr_array_add(found, namesakes);
        EACH(Namesake, namesake, namesakes)
            if (!namesake->same)
                g_hash_table_add(contradicting, &namesake->job);
    }
    guint removed = 0;
    EACH(const GPtrArray, namesakes, found)
        EACH(const Namesake, namesake, namesakes) {
            if (g_hash_table_contains(contradicting, &namesake->job))
                continue;
            g_array_remove_index(figures, namesakes_index - removed);
            removed++;
            if (!*holder)
                *holder = namesake->job;
            break;
        }
    return true;
}

GPtrArray *series_versions(Store *store, int64_t job, int64_t position, const char *variant, GError **error)
{
    return db_records(
        store, version_type(), error,
        "SELECT s.workload, m.edition FROM measurements m CROSS JOIN series s ON s.id = m.series "
        "WHERE (m.job, m.case_position, s.variant) = (?, ?, ?) AND s.workload <> '' LIMIT 1",
        "iit", job, position, variant);
}

#define EDITIONS                                                                                             \
    "SELECT substr(m.edition, 1, instr(m.edition || '-', '-') - 1) "                                         \
    "FROM measurements m CROSS JOIN series s ON s.id = m.series "                                            \
    "WHERE (m.job, s.variant) = (?, ?) AND m.edition NOTNULL"

int64_t series_share_edition(Store *store, int64_t job, const char *variant, int64_t other_job,
                             const char *other_variant, GError **error)
{
    return db_count(store, error, "SELECT EXISTS (" EDITIONS " INTERSECT " EDITIONS ")", "itit", job, variant,
                    other_job, other_variant);
}

GPtrArray *series_list(Store *store, int64_t after, bool main_times, GError **error)
{
    return db_records(
        store, series_history_type(), error,
        "SELECT id AS series, name, case_name AS 'case', variant, metric, device, unit, better, "
        "workload, method FROM series WHERE id > ? AND (NOT ? OR metric IN (?, ?, 'peakmem_bytes', "
        "'mem_bytes', 'tracked')) ORDER BY id LIMIT 500",
        "iitt", after, (int64_t)main_times, MAIN_METRIC, metric_table[TIME_COMPLETED].name);
}

#define POINT_IS_EDITED                                                                                      \
    SQL_IS_EDITED("m.edition", "v.workload", "lag(m.edition) OVER line", "lag(v.workload) OVER line")

GPtrArray *series_points(Store *store, const SeriesHistory *series, bool with_last, bool with_ab,
                         GError **error)
{
    return db_records(
        store, series_point_type(), error,
        "SELECT m.job, v.revision, j.measured_at AS 'time:time', m.value, m.edition, "
        "row_number() OVER line > 1 AND " POINT_IS_EDITED " AS 'edited:bool' FROM measurements m "
        "CROSS JOIN jobs j ON j.id = m.job CROSS JOIN variants v ON v.job = m.job AND v.name = ?2 "
        "WHERE m.series = ?1 AND m.value IS NOT NULL AND NOT v.dirty AND (?3 OR v.ref IS NOT '@last') "
        "AND (?4 OR NOT j.ab) "
        "WINDOW line AS (ORDER BY m.ordinal, m.job) ORDER BY m.ordinal, m.job",
        "itii", series->series, series->variant, (int64_t)with_last, (int64_t)with_ab);
}
