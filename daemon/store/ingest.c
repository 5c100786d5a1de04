#include "daemon/store/ingest.h"

#include <math.h>

#include "daemon/store/db.h"
#include "daemon/store/series.h"

#define GET(key) json_object_get(record, key)

static bool ingest_progress(Store *store, int64_t job, const json_t *record, GError **error)
{
    return db_run(store, error, "UPDATE jobs SET progress = ? WHERE id = ?", "ji", GET("text"), job);
}

static bool ingest_environment(Store *store, int64_t job, const json_t *record, GError **error)
{
    if (!GET("variant"))
        return db_run(store, error, "UPDATE jobs SET environment = json_patch(environment, ?) WHERE id = ?",
                      "ji", GET("facts"), job);
    return db_run(store, error,
                  "UPDATE variants SET environment = json_patch(environment, ?) WHERE job = ? AND name = ?",
                  "jij", GET("facts"), job, GET("variant"));
}

static bool ingest_series(Store *store, int64_t job, const json_t *record, GError **error)
{
    return db_run(store, error,
                  "UPDATE variants SET device = ?, workload = ?, method = ? WHERE job = ? AND name = ?",
                  "jjjij", GET("device"), GET("workload"), GET("method"), job, GET("variant"));
}

static bool ingest_check(Store *store, int64_t job, const json_t *record, GError **error)
{
    return db_run(store, error,
                  "UPDATE variants SET check_result = ? WHERE job = ? AND name = ? AND "
                  "json_extract(check_result, '$.status') IS NOT 'failed'",
                  "jij", GET("check"), job, GET("variant"));
}

static bool ingest_comparison(Store *store, int64_t job, const json_t *position, const json_t *record,
                              GError **error)
{
    return db_run(store, error, "REPLACE INTO comparisons VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  "ijjjjjjjjjjjjj", job, position, GET("variant"), GET("parity"), GET("baseline_parity"),
                  GET("detail"), GET("notes"), GET("gate"), GET("verdict"), GET("ratio"), GET("low"),
                  GET("high"), GET("rounds"), GET("more"));
}

static bool ingest_case(Store *store, int64_t job, const json_t *record, GError **error)
{
    bool stored = db_run(store, error, "REPLACE INTO cases VALUES (?, ?, ?, ?, ?)", "ijjjj", job, GET("case"),
                         GET("name"), GET("benchmark"), GET("axes"));
    for (size_t i = 0; stored && i < json_array_size(GET("rows")); i++)
        stored = ingest_comparison(store, job, GET("case"), json_array_get(GET("rows"), i), error);
    return stored;
}

static bool ingest_round(Store *store, int64_t job, const json_t *record, GError **error)
{
    const char *variant;
    json_t *turn;
    json_object_foreach(GET("variants"), variant, turn)
        if (!db_run(store, error, "REPLACE INTO rounds VALUES (?, ?, ?, ?, ?, ?)", "ijtjjj", job, GET("case"),
                    variant, GET("round"), json_object_get(turn, "calls"), json_object_get(turn, "samples")))
            return false;
    return true;
}

Figure ingest_figure(const char *metric, const json_t *value, const json_t *units)
{
    const json_t *kind = json_object_get(units, metric);
    return (Figure){ .metric = metric,
                     .unit = json_get_text_or(kind, "unit", metric_unit(metric)),
                     .better = kind ? better_from_name(json_get_text(kind, "better")) : BETTER_LOWER,
                     .value = json_is_number(value) ? json_number_value(value) : NAN,
                     .why = json_string_value(value) };
}

static bool ingest_values(Store *store, int64_t job, const json_t *record, GError **error)
{
    g_autoptr(json_t) rows = db_rows(
        store, error,
        "SELECT j.name, coalesce(v.ordinal, j.measured_at) AS ordinal, c.name AS case_name, v.device, "
        "v.workload, v.method FROM jobs j "
        "JOIN cases c ON c.job = j.id AND c.position = ? JOIN variants v ON v.job = j.id AND v.name = ? "
        "WHERE j.id = ? AND v.device IS NOT NULL",
        "jji", GET("case"), GET("variant"), job);
    const json_t *row = json_array_get(rows, 0);
    if (!row)
        return rows != NULL;
    const Subject subject = { .job = job,
                              .case_position = json_get_int(record, "case"),
                              .ordinal = json_get_int(row, "ordinal"),
                              .name = json_get_text(row, "name"),
                              .case_name = json_get_text(row, "case_name"),
                              .variant = json_get_text(record, "variant"),
                              .device = json_get_text_or(record, "device", json_get_text(row, "device")),
                              .workload =
                                  json_get_text_or(record, "workload", json_get_text(row, "workload")),
                              .edition = json_get_text(record, "edition"),
                              .whole = json_get_text(row, "workload"),
                              .method = json_get_text(row, "method") };
    const char *metric;
    json_t *value;
    json_object_foreach(GET("metrics"), metric, value) {
        Figure figure = ingest_figure(metric, value, GET("units"));
        if (!series_add(store, &subject, &figure, error))
            return false;
    }
    return true;
}

static bool ingest_document(Store *store, int64_t job, const json_t *record, GError **error)
{
    return db_run(store, error, "REPLACE INTO documents VALUES (?, ?, ?, ?)", "ijtj", job, GET("variant"),
                  json_get_text_or(record, "name", ""), GET("text"));
}

static bool ingest_findings(Store *store, int64_t job, const json_t *record, GError **error)
{
    return db_run(store, error, "UPDATE jobs SET findings = json_patch(findings, ?) WHERE id = ?", "ji",
                  GET("members"), job);
}

static bool ingest_gate(Store *store, int64_t job, const json_t *record, GError **error)
{
    return db_run(store, error, "UPDATE jobs SET gate = ?, reasons = ? WHERE id = ?", "jji", GET("gate"),
                  GET("reasons"), job);
}

static const struct {
    const char *type;
    bool (*ingest)(Store *store, int64_t job, const json_t *record, GError **error);
} kinds[] = {
    { "progress", ingest_progress }, { "environment", ingest_environment },
    { "series", ingest_series },     { "check", ingest_check },
    { "case", ingest_case },         { "round", ingest_round },
    { "values", ingest_values },     { "findings", ingest_findings },
    { "gate", ingest_gate },         { "document", ingest_document },
};

static bool ingest_record(Store *store, int64_t job, const json_t *record, GError **error)
{
    for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
        if (streq(json_get_text(record, "type"), kinds[kind].type))
            return kinds[kind].ingest(store, job, record, error);
    return true;
}

bool ingest_records(Store *store, int64_t job, const json_t *records, int64_t offset, GError **error)
{
    if (!db_begin(store, false, error))
        return false;
    bool stored = db_run(store, error, "UPDATE jobs SET journal_offset = ? WHERE id = ?", "ii", offset, job);
    for (size_t i = 0; stored && i < json_array_size(records); i++)
        stored = ingest_record(store, job, json_array_get(records, i), error);
    return db_end(store, stored, error);
}

bool ingest_shard(Store *store, int64_t job, int64_t shard, const json_t *records, int64_t offset,
                  GError **error)
{
    if (!db_begin(store, false, error))
        return false;
    const json_t *tally = NULL, *ending = NULL;
    bool stored = true;
    for (size_t i = 0; stored && !ending && i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        const char *type = json_get_text(record, "type");
        if (streq(type, "gate"))
            tally = GET("tally");
        else if (streq(type, "end") && (GET("error") || streq(json_get_text(record, "stage"), "measure")))
            ending = record;
        else
            stored = ingest_record(store, job, record, error);
    }
    stored = stored &&
             db_run(store, error,
                    "UPDATE shards SET journal_offset = ?1, tally = coalesce(?2, tally), ending = ?3, "
                    "state = CASE WHEN ?3 IS NULL THEN 'sent' ELSE 'ended' END WHERE job = ?4 AND shard = ?5",
                    "ijjii", offset, tally, ending, job, shard);
    return db_end(store, stored, error);
}
