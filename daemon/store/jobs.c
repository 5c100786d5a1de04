#include "daemon/store/jobs.h"

#include <inttypes.h>

#include "daemon/store/counters.h"
#include "daemon/store/db.h"
#include "daemon/store/sweeps.h"
#include "schema/spec/pin.h"
#include "schema/util/text.h"

#define JOB_COLUMNS                                                                                          \
    "id, state, priority, seed, attempt, interruptions, journal_offset, owner, started_at, members, "        \
    "parent, "                                                                                               \
    "iif(origin IS NULL, executor, NULL) AS executor, backfill, cancel_requested, schedule IS NOT NULL AS "  \
    "scheduled"
#define STATUS_COLUMNS                                                                                       \
    "id AS job, name, state, gate, device, priority, progress, error AS 'error:json', attempt, members, "    \
    "parent, schedule, backfill AS 'backfill:bool', executor, owner, origin AS 'origin:json', "              \
    "submitted_at AS 'submitted:time', started_at AS 'started:time', finished_at AS 'finished:time'"

static const bool may_move[JOB_N_STATES][JOB_N_STATES] = {
    [JOB_QUEUED] = { [JOB_BUILDING] = true, [JOB_CANCELLED] = true },
    [JOB_BUILDING] = { [JOB_WAITING] = true,
                       [JOB_QUEUED] = true,
                       [JOB_FAILED] = true,
                       [JOB_CANCELLED] = true },
    [JOB_WAITING] = { [JOB_MEASURING] = true,
                      [JOB_QUEUED] = true,
                      [JOB_FAILED] = true,
                      [JOB_CANCELLED] = true },
    [JOB_MEASURING] = { [JOB_DONE] = true, [JOB_QUEUED] = true, [JOB_FAILED] = true, [JOB_CANCELLED] = true },
};

static bool log_transition(Store *store, int64_t id, JobState state, const char *reason, GError **error)
{
    return db_run(store, error, "INSERT INTO transitions VALUES (?, ?, ?, ?)", "iitt", id,
                  (int64_t)time(NULL), job_state_names[state], reason);
}

/* A shallow clone knows no ancestors, but the parent may have been measured before. */
static bool note_commit(Store *store, const Pin *pin, GError **error)
{
    return !pin->revision || !pin->ordinal ||
           db_run(store, error,
                  "INSERT INTO commits VALUES (?1, max(?2, coalesce((SELECT ordinal + 1 FROM commits WHERE "
                  "hash = ?3), 0))) "
                  "ON CONFLICT DO NOTHING",
                  "tit", pin->revision, pin->ordinal, pin->parent);
}

static bool add_variants(Store *store, int64_t id, const NewJob *job, GError **error)
{
    EACH(const Variant, variant, job->spec->variants) {
        g_autoptr(Pin) pin = pin_load(job->submission, variant, error);
        if (!pin || !note_commit(store, pin, error))
            return false;
        const char *snapshot = pin->trees->len ? ((const PinnedTree *)pin->trees->pdata[0])->commit : NULL;
        g_autofree char *ref = secrets_mask_name(job->secrets, variant->ref);
        if (!db_run(
                store, error,
                "INSERT INTO variants (job, position, name, role, ref, revision, dirty, snapshot, ordinal) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?, (SELECT ordinal FROM commits WHERE hash = ?6))",
                "iittttit", id, (int64_t)variant_index, variant->name, spec_role(job->spec, variant_index),
                ref, pin->revision, (int64_t)pin->dirty, streq(snapshot, pin->revision) ? NULL : snapshot))
            return false;
    }
    return true;
}

static int64_t add_row(Store *store, const NewJob *job, int64_t parent, GError **error)
{
    const Spec *spec = job->spec;
    g_autoptr(json_t) settings = spec_settings(spec);
    secrets_mask_json(job->secrets, settings);
    g_autofree char *name = secrets_mask_name(job->secrets, spec->name);
    g_autoptr(json_t) submission = submission_to_json(job->submission);
    if (!db_run(store, error,
                "INSERT INTO jobs (name, state, owner, priority, device, gpus, attached, seed, settings, "
                "submitted_at, "
                "members, parent, executor, rerun_of, schedule, backfill) VALUES (?, 'queued', ?, ?, ?, ?, "
                "?, ?, ?, ?, ?, "
                "nullif(?, 0), ?, (SELECT id FROM jobs WHERE id = ?), (SELECT schedule FROM runs WHERE id = "
                "?), ?)",
                "tiitjiijiiitiii", name, job->owner, spec->priority, spec->device,
                json_object_get(submission, "gpus"), (int64_t)job->attached, job->seed, settings,
                (int64_t)time(NULL), (int64_t)job->member_count, parent, spec->executor,
                job->submission->rerun_of, job->submission->run, (int64_t)job->submission->backfill))
        return 0;
    int64_t id = sqlite3_last_insert_rowid(store->db);
    if (!db_run(store, error, "INSERT INTO submissions VALUES (?, ?)", "ij", id, submission))
        return 0;
    if (!job->member_count && !add_variants(store, id, job, error))
        return 0;
    if (!log_transition(store, id, JOB_QUEUED, "submitted", error) || !job->place(id, job->data, error))
        return 0;
    for (size_t i = 0; i < job->member_count; i++)
        if (!add_row(store, &job->members[i], id, error))
            return 0;
    return id;
}

int64_t jobs_add(Store *store, const NewJob *job, GError **error)
{
    if (!db_begin(store, true, error))
        return 0;
    int64_t id = add_row(store, job, 0, error);
    int64_t run = job->submission->run;
    bool added = id && (!run || db_run(store, error, "UPDATE runs SET job = ?, fingerprint = ? WHERE id = ?",
                                       "iti", id, job->submission->fingerprint, run));
    return db_end(store, added, error) ? id : 0;
}

static bool forget_attempt(Store *store, int64_t id, GError **error)
{
    static const char *const statements[] = {
        "DELETE FROM measurements WHERE job = ?",
        "DELETE FROM shards WHERE job = ?",
        "DELETE FROM documents WHERE job = ?",
        "DELETE FROM rounds WHERE job = ?",
        "DELETE FROM comparisons WHERE job = ?",
        "DELETE FROM cases WHERE job = ?",
        "UPDATE variants SET environment = '{}', check_result = NULL, device = NULL WHERE job = ?",
        "UPDATE jobs SET environment = '{}', findings = '{}', journal_offset = 0 WHERE id = ?",
        "UPDATE jobs SET started_at = NULL, measured_at = NULL WHERE id = ?",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        if (!db_run(store, error, statements[i], "i", id))
            return false;
    return true;
}

/* Without a commit, a result's place in history is its time. If the clock has been set back, it must still
 * come after those of the job before. */
static bool keep_order(Store *store, int64_t id, GError **error)
{
    return db_run(
        store, error,
        "WITH before AS (SELECT max(coalesce(v.ordinal, j.measured_at)) AS ordinal FROM variants v JOIN jobs "
        "j "
        "ON j.id = v.job WHERE v.revision IS NULL AND v.role <> 'imported' AND j.id = (SELECT id FROM jobs "
        "WHERE name = (SELECT name FROM jobs WHERE id = ?1) AND id < ?1 AND measured_at IS NOT NULL "
        "AND NOT backfill AND origin IS NULL ORDER BY id DESC LIMIT 1)) "
        "UPDATE variants SET ordinal = (SELECT ordinal FROM before) WHERE job = ?1 AND revision IS NULL "
        "AND (SELECT ordinal FROM before) > (SELECT measured_at FROM jobs WHERE id = ?1)",
        "i", id);
}

static bool store_move(Store *store, const Job *job, const Move *move, GError **error)
{
    g_autoptr(json_t) failure = failure_to_json(move->error);
    /* A gate stands only for a job that is done. */
    if (!db_run(
            store, error,
            "UPDATE jobs SET state = ?2, error = ?3, progress = ?4, interruptions = interruptions + ?5, "
            "attempt = attempt + (?2 = 'building'), "
            "gate = CASE WHEN ?2 = 'done' THEN gate END, reasons = CASE WHEN ?2 = 'done' THEN reasons END, "
            "started_at = CASE WHEN ?2 = 'building' THEN ?6 ELSE started_at END, "
            "measured_at = CASE WHEN ?2 = 'measuring' THEN ?6 ELSE measured_at END, "
            "finished_at = CASE WHEN ?7 THEN ?6 END WHERE id = ?1",
            "itjtiii", job->id, job_state_names[move->to], failure, move->reason, (int64_t)move->interrupted,
            (int64_t)time(NULL), (int64_t)job_state_is_final(move->to)))
        return false;
    if (move->to == JOB_QUEUED && !forget_attempt(store, job->id, error))
        return false;
    /* Nothing says which of its values were measured before the change. */
    if (move->error && move->error->cause == FAILURE_CHANGED_INPUT &&
        !db_run(store, error, "DELETE FROM measurements WHERE job = ?", "i", job->id))
        return false;
    if (move->to == JOB_MEASURING && !keep_order(store, job->id, error))
        return false;
    if (job_state_is_final(move->to) && !counters_add_job(store, job->id, error))
        return false;
    if (job->parent && !sweeps_refresh(store, job->parent, error))
        return false;
    return log_transition(store, job->id, move->to, move->reason, error);
}

bool jobs_move(Store *store, Job *job, const Move *move, GError **error)
{
    if (!may_move[job->state][move->to])
        return fail(error, ERROR_FAILED, "job %" PRId64 " cannot go from %s to %s", job->id,
                    job_state_names[job->state], job_state_names[move->to]);
    if (!db_begin(store, job_state_is_final(move->to), error))
        return false;
    Job after;
    bool moved = store_move(store, job, move, error) && jobs_get(store, job->id, &after, error);
    if (!db_end(store, moved, error))
        return false;
    *job = after;
    return true;
}

bool jobs_request_cancel(Store *store, int64_t id, GError **error)
{
    return db_run_durably(store, error, "UPDATE jobs SET cancel_requested = 1 WHERE id = ?", "i", id);
}

static void read_job(const json_t *row, Job *job)
{
    int state = text_index(json_get_text(row, "state"), job_state_names);
    *job = (Job){
        .id = json_get_int(row, "id"),
        .state = state < 0 ? JOB_FAILED : (JobState)state,
        .priority = json_get_int(row, "priority"),
        .owner = json_get_int(row, "owner"),
        .started_at = json_get_int(row, "started_at"),
        .seed = json_get_int(row, "seed"),
        .attempt = json_get_int(row, "attempt"),
        .interruptions = json_get_int(row, "interruptions"),
        .journal_offset = json_get_int(row, "journal_offset"),
        .cancel_requested = json_get_int(row, "cancel_requested") != 0,
        .members = json_get_int(row, "members"),
        .parent = json_get_int(row, "parent"),
        .scheduled = json_get_int(row, "scheduled") != 0,
        .backfill = json_get_int(row, "backfill") != 0,
        .executor = g_intern_string(json_get_text(row, "executor")),
    };
}

static bool fail_unknown_id(int64_t id, GError **error)
{
    return fail(error, ERROR_INPUT, "there is no job %" PRId64 ": `matrixctl status` lists the latest", id);
}

bool jobs_get(Store *store, int64_t id, Job *job, GError **error)
{
    g_autoptr(json_t) rows = db_rows(store, error, "SELECT " JOB_COLUMNS " FROM jobs WHERE id = ?", "i", id);
    read_job(json_array_get(rows, 0), job);
    return rows && (job->id || fail_unknown_id(id, error));
}

static int64_t fail_unknown_name(Store *store, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = db_texts(
        store, error, "SELECT DISTINCT name FROM (SELECT name FROM jobs ORDER BY id DESC LIMIT 500)", "");
    if (!names)
        return 0;
    if (names->len == 0)
        return fail(error, ERROR_INPUT, "unknown job \"%s\": none has been submitted", name);
    g_ptr_array_add(names, NULL);
    g_autofree char *message = text_unknown("job", name, (const char *const *)names->pdata);
    return fail(error, ERROR_INPUT, "%s", message);
}

int64_t jobs_resolve(Store *store, const json_t *reference, GError **error)
{
    const char *name = json_string_value(reference);
    int64_t id = json_integer_value(reference);
    if (!name && !json_is_integer(reference))
        return fail(error, ERROR_INPUT, "the request's \"job\" must be a job's id or name");
    if (!name || (g_ascii_isdigit(*name) && g_ascii_string_to_signed(name, 10, 0, INT64_MAX, &id, NULL))) {
        Job job;
        return jobs_get(store, id, &job, error) ? id : 0;
    }
    id = db_count(
        store, error,
        "SELECT coalesce((SELECT max(id) FROM jobs WHERE name = ?1 AND NOT backfill AND origin IS NULL), "
        "(SELECT id FROM jobs WHERE name = ?1 AND NOT backfill ORDER BY submitted_at DESC, id DESC LIMIT 1), "
        "(SELECT coalesce(parent, id) FROM jobs WHERE name = ?1 ORDER BY id DESC LIMIT 1))",
        "t", name);
    return id ? MAX(id, 0) : fail_unknown_name(store, name, error);
}

#define UNFINISHED " FROM jobs INDEXED BY jobs_unfinished WHERE finished_at IS NULL "

bool jobs_next(Store *store, int64_t after, bool scheduled, const GPtrArray *except, Job *job, GError **error)
{
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT " JOB_COLUMNS UNFINISHED
                "AND members = 0 AND state = 'queued' AND id > ? AND (NOT ? OR schedule IS NOT NULL) "
                "AND (executor IS NULL OR executor NOT IN (SELECT value FROM json_each(?))) "
                "ORDER BY priority DESC, id LIMIT 1",
                "iil", after, (int64_t)scheduled, except);
    read_job(json_array_get(rows, 0), job);
    return rows != NULL;
}

GPtrArray *jobs_waiting(Store *store, int64_t after, bool scheduled_first, const GPtrArray *also,
                        GError **error)
{
    return db_records(store, waiting_job_type(), error,
                      "SELECT id, gpus AS 'gpus:json', schedule IS NOT NULL AS 'scheduled:bool', backfill AS "
                      "'backfill:bool'" UNFINISHED "AND members = 0 AND state = 'waiting' AND id > ? "
                      "AND (executor IS NULL OR executor IN (SELECT value FROM json_each(?))) "
                      "ORDER BY ? AND schedule IS NOT NULL DESC, priority DESC, id",
                      "ili", after, also, (int64_t)scheduled_first);
}

bool jobs_annotate(Store *store, int64_t id, const char *member, const json_t *value, GError **error)
{
    return db_run(store, error,
                  "UPDATE jobs SET findings = json_set(findings, '$.' || ?, json(?)) WHERE id = ?", "tji",
                  member, value, id);
}

/* A commit on which every case erred would hide whatever the next one does. */
json_t *jobs_last_pin(Store *store, const json_t *request, const char *model, GError **error)
{
    g_autoptr(json_t) rows = db_rows(
        store, error,
        "SELECT json_extract(submission, '$.pins') AS 'pins:json' FROM jobs JOIN submissions ON job = id "
        "WHERE name = ?1 AND state = 'done' AND members = 0 AND rerun_of IS NULL AND schedule IS ?2 "
        "AND NOT backfill AND executor IS ?3 AND (json_extract(gpus, '$.model') IS ?4 OR (?3 IS NOT NULL AND "
        "device = ?5)) "
        "AND (SELECT min(parity = 'error') FROM comparisons r WHERE r.job = id AND variant = ?6) IS NOT 1 "
        "ORDER BY id DESC LIMIT 1",
        "tttttt", json_get_text(request, "name"), json_get_text(request, "schedule"),
        json_get_text(request, "executor"), model, json_get_text(request, "device"),
        json_get_text(request, "variant"));
    json_t *pin = json_object_get(json_object_get(json_array_get(rows, 0), "pins"),
                                  json_get_text_or(request, "variant", ""));
    if (!rows)
        return NULL;
    return pin ? json_incref(pin) : json_null();
}

bool jobs_abandon_attached(Store *store, GError **error)
{
    return db_run(store, error, "UPDATE jobs SET cancel_requested = 1 WHERE finished_at IS NULL AND attached",
                  "");
}

GPtrArray *jobs_unfinished(Store *store, GError **error)
{
    g_autoptr(json_t) rows = db_rows(store, error, "SELECT " JOB_COLUMNS UNFINISHED "ORDER BY id", "");
    if (!rows)
        return NULL;
    GPtrArray *jobs = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_ptr_array_add(jobs, g_new(Job, 1));
        read_job(json_array_get(rows, i), jobs->pdata[i]);
    }
    return jobs;
}

GPtrArray *jobs_snapshots(Store *store, GError **error)
{
    return db_texts(
        store, error,
        "SELECT DISTINCT json_extract(tree.value, '$.commit') AS hash FROM variants v "
        "CROSS JOIN jobs j ON j.id = v.job CROSS JOIN submissions s ON s.job = v.job "
        "CROSS JOIN json_each(s.submission, '$.pins') pin CROSS JOIN json_each(pin.value, '$.trees') tree "
        "WHERE (v.dirty OR v.snapshot IS NOT NULL) AND pin.key = v.name AND pin.type = 'object' "
        "AND tree.type = 'object' AND hash IS NOT NULL AND (j.measured_at IS NOT NULL OR j.finished_at IS "
        "NULL)",
        "");
}

int64_t jobs_last_id(Store *store, GError **error)
{
    return db_count(store, error, "SELECT max(id) FROM jobs", "");
}

bool jobs_skip_ids(Store *store, int64_t last, GError **error)
{
    return db_run(store, error,
                  "INSERT INTO sqlite_sequence SELECT 'jobs', 0 WHERE NOT EXISTS (SELECT 1 FROM "
                  "sqlite_sequence)",
                  "") &&
           db_run(store, error, "UPDATE sqlite_sequence SET seq = ?1 WHERE name = 'jobs' AND seq < ?1", "i",
                  last);
}

Submission *jobs_read_submission(json_t *stored, GError **error)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(stored, next, key, value)
    {
        g_autoptr(json_t) alone = json_pack("{ss sO}", "spec", "", key, value);
        g_autoptr(Submission) fitting = submission_from_json(alone, NULL);
        if (!fitting)
            json_object_del(stored, key);
    }
    return submission_from_json(stored, error);
}

static void fail_without_spec(Store *store, int64_t id, GError **error)
{
    g_autoptr(JobStatus) status = jobs_get_status(store, id, NULL);
    if (status && status->origin)
        fail(error, ERROR_INPUT,
             "job %" PRId64 " was imported from an archive, which has no spec or sources\nhint: do this on "
             "%s, where it is job %" PRId64,
             id, status->origin->host, status->origin->job);
    else
        fail(error, ERROR_INPUT, "job %" PRId64 " has no spec: it was imported, or never got as far", id);
}

Submission *jobs_submission(Store *store, int64_t id, GError **error)
{
    g_autoptr(json_t) rows = db_rows(
        store, error, "SELECT submission AS 'submission:json' FROM submissions WHERE job = ?", "i", id);
    if (rows && json_array_size(rows) == 0) {
        fail_without_spec(store, id, error);
        return NULL;
    }
    return jobs_read_submission(json_object_get(json_array_get(rows, 0), "submission"), error);
}

JobStatus *jobs_get_status(Store *store, int64_t id, GError **error)
{
    g_autoptr(GPtrArray) rows = db_records(store, job_status_type(), error,
                                           "SELECT " STATUS_COLUMNS " FROM jobs WHERE id = ?", "i", id);
    if (rows && rows->len == 0)
        fail_unknown_id(id, error);
    return rows && rows->len ? g_ptr_array_steal_index(rows, 0) : NULL;
}

GPtrArray *jobs_list(Store *store, int64_t finished, GError **error)
{
    g_autoptr(GPtrArray) open =
        db_records(store, job_status_type(), error,
                   "SELECT " STATUS_COLUMNS UNFINISHED
                   "ORDER BY state <> 'measuring', state = 'queued', priority DESC, id",
                   "");
    if (!open)
        return NULL;
    GPtrArray *past = db_records(store, job_status_type(), error,
                                 "SELECT " STATUS_COLUMNS
                                 " FROM jobs WHERE finished_at IS NOT NULL ORDER BY id DESC LIMIT ?",
                                 "i", finished);
    if (!past)
        return NULL;
    g_ptr_array_extend_and_steal(open, past);
    return g_steal_pointer(&open);
}
