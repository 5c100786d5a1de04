#include "daemon/store/results.h"

#include "daemon/store/db.h"
#include "daemon/store/series.h"
#include "schema/util/text.h"

struct Results {
    Store *store;
    sqlite3_stmt *statement;
    MeasuredValue row; /* its texts are the statement's, except the time */
};

#define DIFFERS_FROM_EARLIER SQL_IS_EDITED("m.edition", "v.workload", "e.edition", "ev.workload")
/* A commit is not set against a working tree, which is no point of its history. */
#define IS_EDITED                                                                                            \
    "s.former NOTNULL AND (SELECT " DIFFERS_FROM_EARLIER " FROM measurements e "                             \
    "CROSS JOIN variants ev ON (ev.job, ev.name) = (e.job, s.variant) WHERE e.series = s.id AND "            \
    "(e.ordinal, e.job) < (m.ordinal, m.job) AND e.value NOTNULL AND ev.dirty <= v.dirty "                   \
    "ORDER BY e.ordinal DESC, e.job DESC LIMIT 1)"
/* In the order of MeasuredValue. */
#define COLUMNS                                                                                              \
    "SELECT m.job, s.name, s.case_name, s.variant, v.revision, v.dirty, s.device, j.measured_at, s.metric, " \
    "m.value, s.unit, s.id AS series, s.better, s.workload, s.method, m.edition, " IS_EDITED
#define JOB_AND_VARIANT                                                                                      \
    "CROSS JOIN jobs j ON j.id = m.job CROSS JOIN variants v ON v.job = m.job AND v.name = s.variant "

/* CROSS JOIN fixes the order of the loops, so that no query's cost grows with rows that it does not return. A
 * case's history starts from its series; anything else walks the jobs from the newest, and sorts one at a
 * time. */
static const char *choose_loops(const ResultsFilter *filter, int64_t job)
{
    /* Unless a filter picks among a series' values, its index gives the latest at once. */
    if (filter->latest && !filter->revision && !job && filter->since == NO_INT)
        return " FROM series s CROSS JOIN measurements m ON m.series = s.id AND "
               "(m.job, m.case_position) = (SELECT job, case_position FROM measurements WHERE "
               "series = s.id AND value IS NOT NULL ORDER BY ordinal DESC, job DESC LIMIT "
               "1) " JOB_AND_VARIANT;
    if (filter->case_name && !job)
        return " FROM series s CROSS JOIN measurements m ON m.series = s.id " JOB_AND_VARIANT;
    return " FROM jobs j CROSS JOIN measurements m ON m.job = j.id CROSS JOIN series s ON s.id = m.series "
           "CROSS JOIN variants v ON v.job = j.id AND v.name = s.variant ";
}

static char *build_query(const ResultsFilter *filter, int64_t job)
{
    bool by_series = filter->case_name && !job;
    const struct {
        bool applies;
        const char *sql;
    } conditions[] = {
        /* A sweep's name selects all its members, and a benchmark's all its cases. */
        { filter->name, "(j.name GLOB :name OR j.name GLOB :name || '[[]*')" },
        { filter->case_name, "(s.case_name GLOB :case OR s.case_name GLOB :case || '[[/]*') "
                             "AND s.case_name BETWEEN :from AND :from || x'ff'" },
        { filter->variant, "s.variant GLOB :variant" },
        { filter->metric, "s.metric GLOB :metric" },
        { filter->device, "(s.device GLOB :device OR j.device = :device)" },
        { filter->revision, "(v.revision GLOB :revision || '*' OR v.ref GLOB :revision)" },
        { filter->revision && !by_series, "EXISTS (SELECT 1 FROM variants WHERE job = j.id AND "
                                          "(revision GLOB :revision || '*' OR ref GLOB :revision))" },
        { (filter->latest || by_series) && !filter->name && !job, "s.name NOT GLOB '" BISECT_PREFIX "*'" },
        { job != 0, "(j.id = :job OR j.parent = :job)" },
        { filter->since != NO_INT, "j.measured_at >= :since" },
    };
    g_autoptr(GString) sql = g_string_new(COLUMNS);
    if (filter->latest)
        g_string_append(sql, ", row_number() OVER (PARTITION BY s.name, s.case_name, s.variant, s.metric, "
                             "s.device ORDER BY m.ordinal DESC, m.job DESC) AS age");
    g_string_append_printf(sql, "%s WHERE m.value IS NOT NULL", choose_loops(filter, job));
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++)
        if (conditions[i].applies)
            g_string_append_printf(sql, " AND %s", conditions[i].sql);
    if (filter->latest)
        return g_strdup_printf("SELECT * FROM (%s) WHERE age = 1 ORDER BY name, series LIMIT :limit",
                               sql->str);
    return g_strdup_printf("%s ORDER BY %s, m.case_position, v.position, s.metric LIMIT :limit", sql->str,
                           by_series ? "m.ordinal DESC, m.job DESC" : "j.measured_at DESC, j.id DESC");
}

/* SQLite ignores a value for a parameter that the statement lacks. */
static void bind_filter(sqlite3_stmt *statement, const ResultsFilter *filter, int64_t job)
{
    const char *globs[][2] = { { ":name", filter->name },       { ":case", filter->case_name },
                               { ":variant", filter->variant }, { ":metric", filter->metric },
                               { ":device", filter->device },   { ":revision", filter->revision } };
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++) {
        /* Brackets are ordinary in our globs, and special in SQLite's. */
        g_autoptr(GString) glob = g_string_new(globs[i][1]);
        g_string_replace(glob, "[", "[[]", 0);
        sqlite3_bind_text(statement, sqlite3_bind_parameter_index(statement, globs[i][0]), glob->str, -1,
                          SQLITE_TRANSIENT);
    }
    if (filter->case_name)
        sqlite3_bind_text(statement, sqlite3_bind_parameter_index(statement, ":from"), filter->case_name,
                          (int)strcspn(filter->case_name, "*?"), SQLITE_TRANSIENT);
    sqlite3_bind_int64(statement, sqlite3_bind_parameter_index(statement, ":job"), job);
    sqlite3_bind_int64(statement, sqlite3_bind_parameter_index(statement, ":since"), filter->since);
    sqlite3_bind_int64(statement, sqlite3_bind_parameter_index(statement, ":limit"),
                       filter->limit > 0 ? filter->limit : -1);
}

Results *results_open(Store *store, const ResultsFilter *filter, int64_t job, GError **error)
{
    g_autofree char *sql = build_query(filter, job);
    g_autoptr(Results) results = g_new0(Results, 1);
    results->store = store;
    if (sqlite3_prepare_v2(store->db, sql, -1, &results->statement, NULL) != SQLITE_OK) {
        db_fail(store, error);
        return NULL;
    }
    bind_filter(results->statement, filter, job);
    return g_steal_pointer(&results);
}

/* There can be millions of rows, so they are read in place. */
bool results_next(Results *results, const MeasuredValue **row, GError **error)
{
    sqlite3_stmt *statement = results->statement;
    int status = sqlite3_step(statement);
    *row = NULL;
    if (status != SQLITE_ROW)
        return status == SQLITE_DONE || db_fail(results->store, error);
    g_free(results->row.time);
#define TEXT_AT(column) ((char *)sqlite3_column_text(statement, column))
    results->row = (MeasuredValue){
        .job = sqlite3_column_int64(statement, 0),
        .name = TEXT_AT(1),
        .case_name = TEXT_AT(2),
        .variant = TEXT_AT(3),
        .revision = TEXT_AT(4),
        .dirty = sqlite3_column_int(statement, 5),
        .device = TEXT_AT(6),
        .time = sqlite3_column_type(statement, 7) == SQLITE_NULL
                    ? NULL
                    : text_time(sqlite3_column_int64(statement, 7)),
        .metric = TEXT_AT(8),
        .value = sqlite3_column_double(statement, 9),
        .unit = TEXT_AT(10),
        .series = sqlite3_column_int64(statement, 11),
        .better = better_from_name(TEXT_AT(12)),
        .workload = TEXT_AT(13),
        .method = TEXT_AT(14),
        .edition = TEXT_AT(15),
        .edited = sqlite3_column_int(statement, 16),
    };
    *row = &results->row;
    return true;
}

void results_free(Results *results)
{
    if (!results)
        return;
    sqlite3_finalize(results->statement);
    g_free(results->row.time);
    g_free(results);
}
