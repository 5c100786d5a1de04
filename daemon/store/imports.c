/* An import comes in parts, each small enough to store without keeping other clients waiting. A part and its
 * job each have a key, and one that is known is not stored again: so an import that was cut short can be
 * repeated. */
#include "daemon/store/imports.h"

#include "daemon/store/db.h"
#include "daemon/store/jobs.h"
#include "daemon/store/series.h"
#include "schema/util/text.h"

static bool fail_malformed(const char *what, GError **error)
{
    return fail(error, ERROR_INPUT, "in an import, %s", what);
}

static bool look_up(Store *store, const char *key, int64_t *job, GError **error)
{
    if (!key)
        return fail_malformed("each part and its \"job\" need a \"key\"", error);
    g_autoptr(json_t) rows = db_rows(store, error, "SELECT job FROM imports WHERE key = ?", "t", key);
    *job = json_get_int(json_array_get(rows, 0), "job");
    return rows != NULL;
}

static bool remember(Store *store, const char *key, int64_t job, GError **error)
{
    return db_run(store, error, "REPLACE INTO imports VALUES (?, ?)", "ti", key, job);
}

static bool check_header(const json_t *header, GError **error)
{
    json_t *variants = json_object_get(header, "variants"), *variant;
    const char *name;
    bool valid = json_get_text(header, "name") && json_get_text(header, "format") &&
                 json_get_text(header, "metric") && json_object_size(variants);
    json_object_foreach(variants, name, variant)
        valid = valid && json_get_text(variant, "device") && json_get_text(variant, "method") &&
                json_is_object(json_object_get(variant, "environment"));
    return valid ||
           fail_malformed("a job needs \"name\", \"format\", \"metric\", and \"variants\" with \"device\", "
                          "\"method\" and \"environment\"",
                          error);
}

static int64_t add_job(Store *store, const json_t *header, int64_t owner, GError **error)
{
    json_t *variants = json_object_get(header, "variants"), *variant;
    g_autoptr(json_t) settings = json_pack("{s{ss}}", "measure", "metric", json_get_text(header, "metric"));
    g_autoptr(json_t) findings = json_pack("{ss}", "imported", json_get_text(header, "format"));
    if (!db_run(store, error,
                "INSERT INTO jobs (name, state, owner, priority, device, attached, seed, settings, findings, "
                "submitted_at, measured_at, finished_at) VALUES (?1, 'done', ?2, 0, ?3, 0, 0, ?4, ?5, ?6, "
                "?7, ?6)",
                "titjjii", json_get_text(header, "name"), owner,
                json_get_text(json_object_iter_value(json_object_iter(variants)), "device"), settings,
                findings, (int64_t)time(NULL), json_get_int(header, "time")))
        return 0;
    int64_t job = sqlite3_last_insert_rowid(store->db), position = 0;
    const char *name;
    json_object_foreach(variants, name, variant)
        if (!db_run(
                store, error,
                "INSERT INTO variants (job, position, name, role, revision, dirty, device, workload, method, "
                "environment) VALUES (?, ?, ?, 'imported', ?, ?, ?, ?, ?, ?)",
                "iittitttj", job, position++, name, json_get_text(variant, "revision"),
                (int64_t)json_get_bool(variant, "dirty"), json_get_text(variant, "device"),
                json_get_text_or(variant, "workload", ""), json_get_text(variant, "method"),
                json_object_get(variant, "environment")))
            return 0;
    return remember(store, json_get_text(header, "key"), job, error) ? job : 0;
}

static bool add_result(Store *store, const Subject *subject, const json_t *result, const json_t *units,
                       GError **error)
{
    const char *parity = json_get_text_or(result, "parity", parity_names[PARITY_UNCHECKED]);
    json_t *metrics = json_object_get(result, "metrics"), *samples = json_object_get(result, "samples"),
           *value;
    const char *metric;
    bool measured = false;
    json_object_foreach(metrics, metric, value)
        measured = measured || json_is_number(value);
    measured = measured && !json_is_string(json_object_get(metrics, "time_ns"));
    if (!subject->device || text_index(parity, parity_names) < 0)
        return fail_malformed("a result needs one of its job's variants, and a known \"parity\"", error);
    return db_run(
               store, error,
               "INSERT INTO comparisons (job, case_position, variant, parity, detail, notes, gate, rounds) "
               "VALUES (?, ?, ?, ?, ?, '[]', 'pass', ?)",
               "iittti", subject->job, subject->case_position, subject->variant, parity,
               json_get_text(result, "detail"), (int64_t)measured) &&
           (!json_is_object(samples) ||
            db_run(store, error, "INSERT INTO rounds VALUES (?, ?, ?, 1, 1, ?)", "iitj", subject->job,
                   subject->case_position, subject->variant, samples)) &&
           series_add_values(store, subject, metrics, units, error);
}

static bool add_case(Store *store, Subject subject, const json_t *part, const json_t *entry, GError **error)
{
    const json_t *axes = json_object_get(entry, "axes");
    const json_t *variants = json_object_get(json_object_get(part, "job"), "variants");
    subject.case_name = json_get_text(entry, "name");
    if (!subject.case_name || !json_is_object(axes))
        return fail_malformed("a case needs \"name\" and \"axes\"", error);
    if (!db_run(store, error, "INSERT INTO cases VALUES (?, ?, ?, ?, ?)", "iittj", subject.job,
                subject.case_position, subject.case_name,
                json_get_text_or(entry, "benchmark", subject.case_name), axes))
        return false;
    json_t *result;
    json_object_foreach(json_object_get(entry, "results"), subject.variant, result) {
        const json_t *variant = json_object_get(variants, subject.variant);
        subject.device = json_get_text(variant, "device");
        subject.workload = json_get_text_or(variant, "workload", "");
        subject.method = json_get_text(variant, "method");
        if (!add_result(store, &subject, result, json_object_get(part, "units"), error))
            return false;
    }
    return true;
}

static bool add_content(Store *store, int64_t job, const json_t *part, GError **error)
{
    const json_t *header = json_object_get(part, "job"), *cases = json_object_get(part, "cases");
    const json_t *document = json_object_get(part, "document");
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT measured_at, (SELECT max(position) FROM cases WHERE job = ?1) + 1 AS next "
                "FROM jobs WHERE id = ?1",
                "i", job);
    if (!rows)
        return false;
    Subject subject = { .job = job,
                        .case_position = json_get_int(json_array_get(rows, 0), "next"),
                        .ordinal = json_get_int(json_array_get(rows, 0), "measured_at"),
                        .name = json_get_text(header, "name") };
    for (size_t i = 0; i < json_array_size(cases); i++, subject.case_position++)
        if (!add_case(store, subject, part, json_array_get(cases, i), error))
            return false;
    return !document || db_run(store, error,
                               "INSERT INTO documents VALUES (?, ?, ?, ?) ON CONFLICT (job, variant, name) "
                               "DO UPDATE SET text = text || excluded.text",
                               "ittt", job, json_get_text(document, "variant"),
                               json_get_text(document, "name"), json_get_text(document, "text"));
}

static json_t *add_part(Store *store, const json_t *part, int64_t owner, GError **error)
{
    const json_t *header = json_object_get(part, "job");
    const char *key = json_get_text(part, "key");
    int64_t job;
    if (!look_up(store, key, &job, error))
        return NULL;
    bool is_new = !job;
    if (is_new &&
        !(check_header(header, error) && look_up(store, json_get_text(header, "key"), &job, error) &&
          (job || (job = add_job(store, header, owner, error))) && add_content(store, job, part, error) &&
          remember(store, key, job, error)))
        return NULL;
    return json_pack("{sI sb}", "job", (json_int_t)job, "new", is_new);
}

json_t *imports_add(Store *store, const json_t *request, int64_t owner, GError **error)
{
    const json_t *parts = json_object_get(request, "parts");
    g_autoptr(json_t) receipts = json_array();
    if (!json_is_array(parts))
        return fail_null(error, ERROR_INPUT, "the request's \"parts\" must be an array");
    if (!db_begin(store, !json_get_bool(request, "more"), error))
        return NULL;
    bool stored = true;
    for (size_t i = 0; stored && i < json_array_size(parts); i++)
        stored =
            json_array_append_new(receipts, add_part(store, json_array_get(parts, i), owner, error)) == 0;
    return db_end(store, stored, error) ? g_steal_pointer(&receipts) : NULL;
}

json_t *imports_documents(Store *store, const json_t *request, GError **error)
{
    int64_t job = 0;
    if (json_object_get(request, "job") &&
        !(job = jobs_resolve(store, json_object_get(request, "job"), error)))
        return NULL;
    return db_rows(
        store, error,
        "SELECT d.rowid AS id, d.job, j.name AS job_name, j.measured_at AS 'time:time', d.variant, d.name, "
        "v.role, v.device, v.revision, d.text FROM documents d NOT INDEXED JOIN jobs j ON j.id = d.job "
        "JOIN variants v ON v.job = d.job AND v.name = d.variant "
        "WHERE d.rowid > ?1 AND ?2 IN (0, d.job) ORDER BY d.rowid LIMIT 100",
        "ii", json_get_int(request, "after"), job);
}
