#include "daemon/store/schedules.h"

#include <inttypes.h>

#include "daemon/store/db.h"
#include "schema/spec/cron.h"
#include "schema/submission.h"
#include "schema/util/text.h"

bool schedules_put(Store *store, const Spec *spec, const Submission *submission, int64_t owner,
                   GError **error)
{
    g_autoptr(json_t) json = submission_to_json(submission);
    g_autoptr(Cron) cron = cron_parse(spec->schedule.cron, spec->schedule.timezone, error);
    return cron && db_begin(store, true, error) &&
           db_end(store,
                  db_run(store, error, "REPLACE INTO schedules VALUES (?, ?, ?, ?, ?, ?)", "tittij",
                         spec->name, owner, spec->schedule.cron, spec->schedule.timezone,
                         cron_next(cron, time(NULL)), json),
                  error);
}

bool schedules_remove(Store *store, const char *name, GError **error)
{
    return db_begin(store, true, error) &&
           db_end(store, db_run(store, error, "DELETE FROM schedules WHERE name = ?", "t", name), error);
}

json_t *schedules_list(Store *store, int64_t runs, GError **error)
{
    g_autoptr(json_t) schedules =
        db_rows(store, error,
                "SELECT name, cron, timezone, due AS 'next:time', owner FROM schedules ORDER BY name", "");
    json_t *schedule;
    size_t index;
    json_array_foreach(schedules, index, schedule)
        if (json_object_set_new(
                schedule, "runs",
                db_rows(store, error,
                        "SELECT id AS run, time AS 'time:time', job, outcome, detail FROM runs "
                        "WHERE schedule = ? ORDER BY id DESC LIMIT ?",
                        "ti", json_get_text(schedule, "name"), runs)) < 0)
            return NULL;
    return g_steal_pointer(&schedules);
}

int64_t schedules_owner(Store *store, const char *name, GError **error)
{
    g_autoptr(json_t) rows = db_rows(store, error, "SELECT name, owner FROM schedules", "");
    if (!rows)
        return -1;
    g_autofree const char **names = g_new0(const char *, json_array_size(rows) + 1);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (streq(names[i] = json_get_text(json_array_get(rows, i), "name"), name))
            return json_get_int(json_array_get(rows, i), "owner");
    g_autofree char *message =
        *names ? text_unknown("schedule", name, names) : g_strdup_printf("there is no schedule \"%s\"", name);
    fail(error, ERROR_INPUT, "%s", message);
    return -1;
}

static bool add_run(Store *store, const char *name, int64_t now, const char *detail, GError **error)
{
    return db_run(store, error,
                  "INSERT INTO runs (schedule, time, outcome, detail) SELECT ?1, ?2, CASE WHEN busy THEN "
                  "'skipped' END, "
                  "CASE WHEN busy THEN 'the previous run had not ended' ELSE ?3 END "
                  "FROM (SELECT EXISTS (SELECT 1 FROM runs WHERE schedule = ?1 AND outcome IS NULL) AS busy)",
                  "tit", name, now, detail);
}

static bool start_one(Store *store, const json_t *schedule, int64_t now, GError **error)
{
    enum { LATE_S = 60, RETRY_S = 3600 };
    const char *name = json_get_text(schedule, "name");
    g_autoptr(GError) problem = NULL;
    g_autoptr(Cron) cron =
        cron_parse(json_get_text(schedule, "cron"), json_get_text(schedule, "timezone"), &problem);
    g_autofree char *due = text_time(json_get_int(schedule, "due"));
    g_autofree char *late =
        now - json_get_int(schedule, "due") > LATE_S ? g_strconcat("catching up since ", due, NULL) : NULL;
    /* If its zone has since been uninstalled, the run fails and says so. */
    return add_run(store, name, now, late, error) &&
           db_run(store, error, "UPDATE schedules SET due = ? WHERE name = ?", "it",
                  cron ? cron_next(cron, now) : now + RETRY_S, name);
}

bool schedules_correct(Store *store, int64_t now, GError **error)
{
    /* A smaller step back must not repeat the run that has just started. */
    enum { SMALL_STEP_S = 600 };
    g_autoptr(json_t) rows = db_rows(store, error, "SELECT name, cron, timezone, due FROM schedules", "");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_autoptr(Cron) cron = cron_parse(json_get_text(row, "cron"), json_get_text(row, "timezone"), NULL);
        if (cron && json_get_int(row, "due") > cron_next(cron, now + SMALL_STEP_S) &&
            !db_run(store, error, "UPDATE schedules SET due = ? WHERE name = ?", "it", cron_next(cron, now),
                    json_get_text(row, "name")))
            return false;
    }
    return rows != NULL;
}

bool schedules_start_due(Store *store, int64_t now, int64_t *next, GError **error)
{
    g_autoptr(json_t) due =
        db_rows(store, error, "SELECT name, cron, timezone, due FROM schedules WHERE due <= ?", "i", now);
    for (size_t i = 0; i < json_array_size(due); i++)
        if (!db_begin(store, true, error) ||
            !db_end(store, start_one(store, json_array_get(due, i), now, error), error))
            return false;
    g_autoptr(json_t) rows = due ? db_rows(store, error, "SELECT min(due) AS due FROM schedules", "") : NULL;
    *next = json_get_int(json_array_get(rows, 0), "due");
    return rows != NULL;
}

int64_t schedules_start(Store *store, const char *name, GError **error)
{
    return add_run(store, name, time(NULL), "started by hand", error) ? sqlite3_last_insert_rowid(store->db)
                                                                      : 0;
}

json_t *schedules_open_runs(Store *store, GError **error)
{
    return db_rows(store, error, "SELECT id FROM runs INDEXED BY runs_open WHERE outcome IS NULL", "");
}

json_t *schedules_get_run(Store *store, int64_t run, GError **error)
{
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT r.id AS run, r.schedule, r.job, r.outcome, r.detail, s.owner, s.submission AS "
                "'submission:json', "
                "(SELECT CASE WHEN outcome <> 'failure' THEN fingerprint END FROM runs WHERE schedule = "
                "r.schedule AND id < r.id "
                "AND outcome <> 'skipped' ORDER BY id DESC LIMIT 1) AS previous "
                "FROM runs r LEFT JOIN schedules s ON s.name = r.schedule WHERE r.id = ?",
                "i", run);
    if (rows && json_array_size(rows) == 0)
        return fail_null(error, ERROR_INPUT, "there is no run %" PRId64, run);
    return json_incref(json_array_get(rows, 0));
}

bool schedules_end_run(Store *store, int64_t run, const char *outcome, const char *detail, GError **error)
{
    if (!db_begin(store, true, error))
        return false;
    bool ended = db_run(
        store, error,
        "INSERT INTO jobs (name, schedule, state, error, owner, priority, device, attached, seed, settings, "
        "submitted_at, finished_at) SELECT s.name, s.name, 'failed', json_object('message', ?2), s.owner, 0, "
        "'', "
        "0, 0, '{}', r.time, ?3 FROM runs r JOIN schedules s ON s.name = r.schedule "
        "WHERE r.id = ?1 AND r.job IS NULL AND r.outcome IS NULL AND ?4 = 'failure'",
        "itit", run, detail ? detail : "the run failed", (int64_t)time(NULL), outcome);
    int64_t job = ended && sqlite3_changes(store->db) ? sqlite3_last_insert_rowid(store->db) : 0;
    ended =
        ended &&
        db_run(store, error,
               "UPDATE runs SET outcome = ?, detail = coalesce(?, detail), job = coalesce(job, nullif(?, 0)) "
               "WHERE id = ? AND outcome IS NULL",
               "ttii", outcome, detail, job, run);
    return db_end(store, ended, error);
}
