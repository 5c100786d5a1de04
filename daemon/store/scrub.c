#include "daemon/store/scrub.h"

#include "daemon/store/db.h"
#include "daemon/store/jobs.h"
#include "schema/secrets/withhold.h"
#include "schema/spec/spec.h"

static const char *text_of(sqlite3_value *value)
{
    return (const char *)sqlite3_value_text(value);
}

static const Secrets *secrets_of(sqlite3_context *context)
{
    return ((const Store *)sqlite3_user_data(context))->scrubbed;
}

static void mask(sqlite3_context *context, int count, sqlite3_value **values)
{
    sqlite3_result_text(context, secrets_mask(secrets_of(context), text_of(values[0])), -1, g_free);
}

static void mask_name(sqlite3_context *context, int count, sqlite3_value **values)
{
    sqlite3_result_text(context, secrets_mask_name(secrets_of(context), text_of(values[0])), -1, g_free);
}

static void mask_json(sqlite3_context *context, int count, sqlite3_value **values)
{
    g_autoptr(json_t) value = text_of(values[0]) ? json_loads(text_of(values[0]), 0, NULL) : NULL;
    if (secrets_mask_json(secrets_of(context), value))
        sqlite3_result_text(context, json_to_line(value), -1, g_free);
    else
        sqlite3_result_value(context, values[0]);
}

/* Defining a function again would make SQLite compile every statement again. */
static bool begin(Store *store, const Secrets *secrets, GError **error)
{
    static const struct {
        const char *name;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = { { "mask", mask }, { "mask_name", mask_name }, { "mask_json", mask_json } };
    for (size_t i = 0; !store->scrubbed && i < G_N_ELEMENTS(functions); i++)
        if (sqlite3_create_function(store->db, functions[i].name, 1, SQLITE_UTF8, store, functions[i].call,
                                    NULL, NULL) != SQLITE_OK)
            return db_fail(store, error);
    store->scrubbed = secrets;
    return db_begin(store, false, error);
}

GPtrArray *scrub_schedule_names(Store *store, GError **error)
{
    return db_texts(store, error, "SELECT name FROM schedules", "");
}

Submission *scrub_schedule_submission(Store *store, const char *name)
{
    g_autoptr(json_t) rows = db_rows(
        store, NULL, "SELECT submission AS 'submission:json' FROM schedules WHERE name = ?", "t", name);
    return jobs_read_submission(json_object_get(json_array_get(rows, 0), "submission"), NULL);
}

GPtrArray *scrub_build_keys(Store *store, int64_t job, GError **error)
{
    return db_texts(store, error,
                    "SELECT json_extract(environment, '$.build.key') AS key FROM variants "
                    "WHERE job = ? AND typeof(key) = 'text'",
                    "i", job);
}

#define MASK(table, key, columns, masked)                                                                    \
    "UPDATE " table " SET (" columns ") = (" masked ") WHERE " key " AND (" columns ") IS NOT (" masked ")"
#define OWN_SERIES "id IN (SELECT series FROM measurements WHERE job = ?)"

bool scrub_job(Store *store, int64_t job, const Secrets *secrets, const Submission *published, GError **error)
{
    g_autoptr(json_t) json = submission_to_json(published);
    static const char *const texts[] = {
        MASK("jobs", "id = ?", "name, reasons, error, progress, settings, environment, findings",
             "mask_name(name), mask_json(reasons), mask_json(error), mask(progress), mask_json(settings), "
             "mask_json(environment), mask_json(findings)"),
        MASK("transitions", "job = ?", "reason", "mask(reason)"),
        MASK("variants", "job = ?", "ref, check_result, environment",
             "mask_name(ref), mask_json(check_result), mask_json(environment)"),
        MASK("comparisons", "job = ?", "detail, notes, more",
             "mask(detail), mask_json(notes), mask_json(more)"),
        MASK("measurements", "job = ? AND why IS NOT NULL", "why", "mask(why)"),
        MASK("documents", "job = ?", "text", "mask(text)"),
        MASK("shards", "job = ?", "ending, tally", "mask_json(ending), mask_json(tally)"),
    };
    /* Two series whose names differ only in a secret stay two. */
    static const char *const names[] = {
        MASK("cases", "job = ?", "name, benchmark, axes",
             "mask_name(name), mask_name(benchmark), mask_name(axes)"),
        MASK("OR IGNORE series", OWN_SERIES, "name, case_name", "mask_name(name), mask_name(case_name)"),
        "UPDATE series SET name = mask_name(name), case_name = mask_name(case_name) || ' #' || id "
        "WHERE " OWN_SERIES " AND (name, case_name) <> (mask_name(name), mask_name(case_name))",
    };
    if (!begin(store, secrets, error))
        return false;
    bool masked =
        !published ||
        db_run(store, error, "UPDATE submissions SET submission = ?1 WHERE job = ?2 AND submission <> ?1",
               "ji", json, job);
    for (size_t i = 0; masked && i < G_N_ELEMENTS(texts); i++)
        masked = db_run(store, error, texts[i], "i", job);
    for (size_t i = 0; masked && json_object_size(secrets_list(secrets)) && i < G_N_ELEMENTS(names); i++)
        masked = db_run(store, error, names[i], "i", job);
    return db_end(store, masked, error);
}

static bool join_series(Store *store, int64_t from, int64_t to, GError **error)
{
    return db_run(store, error, "UPDATE measurements SET series = ? WHERE series = ?", "ii", to, from) &&
           db_run(store, error, "UPDATE renamed SET old = ? WHERE old = ?", "ii", to, from) &&
           db_run(store, error, "UPDATE renamed SET new = ? WHERE new = ?", "ii", to, from) &&
           db_run(store, error, "DELETE FROM series WHERE id = ?", "i", from);
}

static bool move_series(Store *store, const char *old, const char *new, GError **error)
{
    if (!db_run(store, error, "UPDATE OR IGNORE series SET workload = ? WHERE workload = ?", "tt", new, old))
        return false;
    g_autoptr(json_t) twins = db_rows(
        store, error,
        "SELECT o.id AS old, n.id AS new FROM series o JOIN series n USING (case_name, name, variant, "
        "metric, device, method) WHERE o.workload = ? AND n.workload = ?",
        "tt", old, new);
    for (size_t i = 0; i < json_array_size(twins); i++)
        if (!join_series(store, json_get_int(json_array_get(twins, i), "old"),
                         json_get_int(json_array_get(twins, i), "new"), error))
            return false;
    return twins != NULL;
}

static bool renew_workload(Store *store, int64_t job, const char *variant, const char *digest, GError **error)
{
    g_autoptr(GPtrArray) old =
        db_texts(store, error, "SELECT workload FROM variants WHERE job = ? AND name = ? AND workload <> ?",
                 "itt", job, variant, digest);
    if (!old || old->len == 0)
        return old != NULL;
    if (!db_begin(store, false, error))
        return false;
    bool moved = move_series(store, old->pdata[0], digest, error) &&
                 db_run(store, error,
                        "UPDATE variants SET workload = ?1, environment = json_replace(environment, "
                        "'$.workload_sha256', ?1) WHERE job = ?2 AND name = ?3",
                        "tit", digest, job, variant);
    return db_end(store, moved, error);
}

bool scrub_digests(Store *store, int64_t job, const Submission *whole, GError **error)
{
    g_autoptr(json_t) rows = db_rows(
        store, error, "SELECT json_extract(environment, '$.files') AS 'files:json' FROM jobs WHERE id = ?",
        "i", job);
    json_t *files = json_object_get(json_array_get(rows, 0), "files");
    if (!json_is_object(files))
        return rows != NULL;
    g_autofree char *spec_digest = withhold_spec_digest(whole);
    if (!db_run(store, error,
                "UPDATE jobs SET environment = json_replace(environment, '$.spec_sha256', ?) WHERE id = ?",
                "ti", spec_digest, job))
        return false;
    g_autoptr(Spec) spec = spec_load(whole, NULL);
    if (!spec)
        return true;
    EACH(const Variant, variant, spec->variants) {
        g_autofree char *masked = secrets_mask(NULL, variant->workload.text);
        if (streq(masked, variant->workload.text))
            continue;
        g_autofree char *digest = withhold_workload_digest(variant->workload.text, files);
        if (!renew_workload(store, job, variant->name, digest, error))
            return false;
    }
    return true;
}

bool scrub_schedule(Store *store, const char *name, const Submission *published, GError **error)
{
    g_autoptr(json_t) json = submission_to_json(published);
    return db_run(store, error, "UPDATE schedules SET submission = ? WHERE name = ?", "jt", json, name) &&
           db_run(store, error, "UPDATE runs SET fingerprint = NULL WHERE schedule = ?", "t", name);
}

bool scrub_runs(Store *store, const Secrets *secrets, GError **error)
{
    return begin(store, secrets, error) &&
           db_end(store, db_run(store, error, MASK("runs", "true", "detail", "mask(detail)"), ""), error);
}

bool scrub_free_space(Store *store, GError **error)
{
    return db_script(store, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)", error);
}
