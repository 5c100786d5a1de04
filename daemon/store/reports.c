#include "daemon/store/reports.h"

#include <inttypes.h>

#include "daemon/store/commits.h"
#include "daemon/store/db.h"
#include "daemon/store/jobs.h"

static bool describe_commit(Store *store, ReportVariant *variant, GError **error)
{
    g_autoptr(Commit) commit = commits_describe(store, variant->revision, error);
    if (!commit)
        return false;
    variant->subject = g_steal_pointer(&commit->subject);
    variant->url = g_steal_pointer(&commit->url);
    EACH(const char, tag, commit->tags)
        texts_add(variant->tags, tag);
    return true;
}

Report *reports_head(Store *store, int64_t job, GPtrArray **unmeasured, GError **error)
{
    g_autoptr(JobStatus) status = jobs_get_status(store, job, error);
    if (!status)
        return NULL;
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT reasons AS 'reasons:json', seed, rerun_of, settings AS 'settings:json', "
                "findings AS 'findings:json' FROM jobs WHERE id = ?",
                "i", job);
    json_t *row = json_array_get(rows, 0);
    json_object_update(row, json_object_get(row, "findings"));
    json_object_update_new(row, job_status_to_json(status));
    /* A scheduled run that failed before it had a spec has no settings. */
    json_ensure_object(json_object_get(row, "settings"), "measure");
    g_autoptr(Findings) findings = findings_from_json(row, error);
    g_autoptr(Report) head = findings ? report_from_json(row, error) : NULL;
    GPtrArray *variants = head ? reports_variants(store, job, error) : NULL;
    if (!variants)
        return NULL;
    g_ptr_array_extend_and_steal(head->variants, variants);
    EACH(ReportVariant, variant, head->variants)
        if (!describe_commit(store, variant, error))
            return NULL;
    *unmeasured = g_steal_pointer(&findings->unmeasured);
    return g_steal_pointer(&head);
}

GPtrArray *reports_variants(Store *store, int64_t job, GError **error)
{
    return db_records(
        store, report_variant_type(), error,
        "SELECT v.name, role, ref, revision, dirty AS 'dirty:bool', snapshot, v.device, workload, method, "
        "check_result AS 'check:json', json_patch(j.environment, v.environment) AS 'environment:json' "
        "FROM variants v JOIN jobs j ON j.id = v.job WHERE job = ? ORDER BY position",
        "i", job);
}

GPtrArray *reports_gated_variants(Store *store, int64_t job, GError **error)
{
    return db_texts(store, error,
                    "SELECT name FROM variants WHERE job = ?1 AND name IN "
                    "(SELECT variant FROM comparisons WHERE job = ?1) ORDER BY position",
                    "i", job);
}

int64_t reports_next_member(Store *store, int64_t sweep, int64_t after, GError **error)
{
    return db_count(store, error, "SELECT min(id) FROM jobs WHERE parent = ? AND id > ?", "ii", sweep, after);
}

GPtrArray *reports_skipped_since(Store *store, const char *schedule, int64_t job, GError **error)
{
    return db_records(
        store, skipped_run_type(), error,
        "SELECT time AS 'time:time', coalesce(detail, '') AS detail FROM runs WHERE outcome = 'skipped' "
        "AND id = (SELECT max(id) FROM runs WHERE schedule = ?1) "
        "AND ?2 = (SELECT job FROM runs WHERE schedule = ?1 AND job IS NOT NULL ORDER BY id DESC LIMIT 1)",
        "ti", schedule, job);
}

/* Once a job has ended, its report can gain a bisection, a note on a skipped run, or another part of an
 * import.
 */
ReportStamp *reports_stamp(Store *store, int64_t job, GError **error)
{
    g_autoptr(GPtrArray) found = db_records(
        store, report_stamp_type(), error,
        "SELECT id AS job, (SELECT max(position) + 1 FROM cases WHERE job = ?1) AS cases, "
        "json_array(name, state, submitted_at, finished_at, seed, attempt, journal_offset, "
        "json_extract(findings, '$.bisect'), (SELECT max(id) FROM runs WHERE schedule = j.schedule AND ?1 = "
        "(SELECT job FROM runs WHERE schedule = j.schedule AND job IS NOT NULL ORDER BY id DESC LIMIT 1) "
        "AND outcome = 'skipped')) AS stamp FROM jobs j WHERE id = ?1",
        "i", job);
    g_autoptr(GPtrArray) revisions =
        found ? db_texts(
                    store, error,
                    "SELECT revision FROM variants WHERE job = ? AND revision IS NOT NULL ORDER BY position",
                    "i", job)
              : NULL;
    if (!revisions)
        return NULL;
    if (found->len == 0)
        return fail_null(error, ERROR_INPUT, "there is no job %" PRId64, job);
    ReportStamp *entry = found->pdata[0];
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, entry->stamp, -1);
    set_text(&entry->stamp, digest);
    EACH(const char, revision, revisions) {
        Commit *commit = commits_describe(store, revision, error);
        if (!commit)
            return NULL;
        g_ptr_array_add(entry->commits, commit);
    }
    return g_ptr_array_steal_index(found, 0);
}

/* A damaged journal can give a case any position, and a reader that cannot step past one would never end. */
#define IS_STEPPABLE "typeof(case_position) = 'integer' AND case_position <> 9223372036854775807"

GPtrArray *reports_cases(Store *store, int64_t job, const char *variant, int64_t first, GError **error)
{
    return db_records(store, case_position_type(), error,
                      "SELECT name, position FROM cases c WHERE job = ?1 AND position >= ?2 AND EXISTS "
                      "(SELECT 1 FROM comparisons WHERE (job, case_position) = (?1, c.position) "
                      "AND variant = coalesce(?3, variant) AND " IS_STEPPABLE
                      ") ORDER BY position LIMIT 1000",
                      "iit", job, first, variant);
}

GPtrArray *reports_rows(Store *store, int64_t job, int64_t *position, GError **error)
{
    g_autoptr(json_t) found = db_rows(
        store, error,
        "SELECT c.position, c.name AS 'case', r.variant, parity, baseline_parity, detail, verdict, ratio, "
        "low, high, rounds, gate, notes AS 'notes:json', benchmark, axes AS 'axes:json', more AS 'more:json' "
        "FROM comparisons r CROSS JOIN cases c ON c.job = r.job AND c.position = r.case_position "
        "WHERE r.job = ?1 AND r.case_position = "
        "(SELECT case_position FROM comparisons CROSS JOIN variants v USING (job) "
        "WHERE job = ?1 AND case_position >= ?2 AND v.name = variant AND " IS_STEPPABLE
        " ORDER BY case_position LIMIT 1)",
        "ii", job, *position);
    g_autoptr(GPtrArray) rows = found ? records_new(report_row_type()) : NULL;
    for (size_t i = 0; i < json_array_size(found); i++) {
        ReportRow *row = report_row_from_journal(json_array_get(found, i), error);
        if (!row)
            return NULL;
        g_ptr_array_add(rows, row);
        *position = json_get_int(json_array_get(found, i), "position");
    }
    return g_steal_pointer(&rows);
}

GPtrArray *reports_values(Store *store, int64_t job, int64_t position, GError **error)
{
    return db_records(
        store, stored_value_type(), error,
        "SELECT variant, metric, unit, better, value, why FROM measurements m CROSS JOIN series s "
        "ON s.id = m.series WHERE job = ? AND case_position = ? ORDER BY m.series",
        "ii", job, position);
}

bool reports_add_rounds(Store *store, int64_t job, int64_t position, const char *variant, GPtrArray *rounds,
                        GError **error)
{
    g_autoptr(json_t) rows = db_rows(store, error,
                                     "SELECT round, calls, samples AS 'samples:json' FROM rounds "
                                     "WHERE job = ? AND case_position = ? AND variant = ? ORDER BY round",
                                     "iit", job, position, variant);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        SampledRound round = { json_get_int(row, "round"), json_get_int(row, "calls"),
                               json_incref(json_object_get(row, "samples")) };
        g_ptr_array_add(rounds, g_memdup2(&round, sizeof round));
    }
    return rows != NULL;
}

GPtrArray *reports_documents(Store *store, int64_t job, int64_t after, GError **error)
{
    return db_records(
        store, stored_document_type(), error,
        "SELECT d.rowid AS id, d.job, j.name AS job_name, j.measured_at AS 'time:time', d.variant, d.name, "
        "v.role, v.device, v.revision, d.text FROM documents d NOT INDEXED JOIN jobs j ON j.id = d.job "
        "JOIN variants v ON v.job = d.job AND v.name = d.variant "
        "WHERE d.rowid > ?1 AND ?2 IN (0, d.job) ORDER BY d.rowid LIMIT 100",
        "ii", after, job);
}
