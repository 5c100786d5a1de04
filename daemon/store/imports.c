/* An import comes in parts, each small enough to store without keeping other clients waiting. A part and its
 * job each have a key, and one that is known is not stored again: so an import that was cut short can be
 * repeated. */
#include "daemon/store/imports.h"

#include "daemon/store/db.h"
#include "daemon/store/jobs.h"
#include "daemon/store/overlap.h"
#include "daemon/store/series.h"
#include "schema/protocol.h"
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
    const json_t *more = json_array_get(result, IMPORTED_MORE), *samples = json_object_get(more, "samples");
    const char *parity = json_get_text_or(more, "parity", parity_names[PARITY_UNCHECKED]);
    if (!subject->device || text_index(parity, parity_names) < 0)
        return fail_malformed("a result needs one of its job's variants, and a known \"parity\"", error);
    bool has_value = false, lacks_time = false;
    for (size_t i = IMPORTED_VALUES; i < json_array_size(result); i += 2) {
        const char *metric = json_text_at(result, i);
        const json_t *value = json_array_get(result, i + 1);
        if (!metric || !(json_is_number(value) || json_is_string(value)))
            return fail_malformed("a result needs a value after each metric's name", error);
        has_value = has_value || json_is_number(value);
        lacks_time = lacks_time || (json_is_string(value) && streq(metric, "time_ns"));
        if (!series_add_value(store, subject, metric, value, units, error))
            return false;
    }
    return db_run(
               store, error,
               "INSERT INTO comparisons (job, case_position, variant, parity, detail, notes, gate, rounds) "
               "VALUES (?, ?, ?, ?, ?, '[]', 'pass', ?)",
               "iittti", subject->job, subject->case_position, subject->variant, parity,
               json_get_text(more, "detail"), (int64_t)(has_value && !lacks_time)) &&
           (!json_is_object(samples) ||
            db_run(store, error, "INSERT INTO rounds VALUES (?, ?, ?, 1, 1, ?)", "iitj", subject->job,
                   subject->case_position, subject->variant, samples));
}

/* The text of an object, from its names and values in turn; NULL unless they are strings in pairs. */
static char *axes_text(const json_t *axes)
{
    g_autoptr(GString) text = g_string_new("{");
    for (size_t i = 0; i < json_array_size(axes); i++) {
        const char *word = json_text_at(axes, i);
        if (!word)
            return NULL;
        json_quote(g_string_append(text, i % 2 ? ":" : i ? "," : ""), word, strlen(word));
    }
    return json_array_size(axes) % 2 ? NULL
                                     : g_string_free(g_string_append_c(g_steal_pointer(&text), '}'), false);
}

static bool add_case(Store *store, Subject subject, const json_t *part, const json_t *entry, GError **error)
{
    const json_t *variants = json_object_get(json_object_get(part, "job"), "variants");
    const char *benchmark = json_text_at(entry, IMPORTED_BENCHMARK);
    g_autofree char *axes = axes_text(json_array_get(entry, IMPORTED_AXES));
    subject.case_name = json_text_at(entry, IMPORTED_NAME);
    if (!subject.case_name || !benchmark || !axes)
        return fail_malformed("a case needs a name, a benchmark and axes", error);
    if (!db_run(store, error, "INSERT INTO cases VALUES (?, ?, ?, ?, ?)", "iittt", subject.job,
                subject.case_position, subject.case_name, benchmark, axes))
        return false;
    for (size_t i = IMPORTED_RESULTS; i < json_array_size(entry); i++) {
        const json_t *result = json_array_get(entry, i);
        subject.variant = json_text_at(result, IMPORTED_VARIANT);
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

static json_t *add_part(Store *store, json_t *part, int64_t owner, GError **error)
{
    const json_t *header = json_object_get(part, "job");
    const char *key = json_get_text(part, "key");
    int64_t job;
    if (!look_up(store, key, &job, error))
        return NULL;
    if (!job && !(check_header(header, error) &&
                  (!json_get_bool(header, "may_overlap") || overlap_remove(store, part, &job, error))))
        return NULL;
    bool is_new = !job;
    if (is_new && !(look_up(store, json_get_text(header, "key"), &job, error) &&
                    (job || (job = add_job(store, header, owner, error))) &&
                    add_content(store, job, part, error) && remember(store, key, job, error)))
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
