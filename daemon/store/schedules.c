#include "daemon/store/schedules.h"

#include <inttypes.h>

#include "daemon/store/counters.h"
#include "daemon/store/db.h"
#include "schema/spec/cron.h"
#include "schema/util/text.h"

#define TIMETABLE(X) X(TEXT, name) X(TEXT, cron) X(TEXT, timezone) X(INT, due) X(INT, owner)
DECLARE_RECORD(Timetable, timetable, TIMETABLE)

static GPtrArray *load_timetables(Store *store, GError **error)
{
    return db_records(store, timetable_type(), error,
                      "SELECT name, cron, timezone, due, owner FROM schedules", "");
}

bool schedules_put(Store *store, const Spec *spec, const Submission *submission, int64_t owner,
                   GError **error)
{
    g_autoptr(json_t) json = submission_to_json(submission);
    g_autoptr(Cron) cron = cron_parse(spec->schedule.cron, spec->schedule.timezone, error);
    return cron && db_run_durably(store, error, "REPLACE INTO schedules VALUES (?, ?, ?, ?, ?, ?)", "tittij",
                                  spec->name, owner, spec->schedule.cron, spec->schedule.timezone,
                                  cron_next(cron, time(NULL)), json);
}

bool schedules_retime(Store *store, const Retiming *retiming, GError **error)
{
    g_autoptr(Cron) cron = cron_parse(retiming->cron, retiming->timezone, error);
    return cron && db_run(store, error,
                          "UPDATE schedules SET cron = ?3, timezone = ?4, due = ?5 WHERE name = ?1 "
                          "AND json_extract(submission, '$.added') = ?2 AND (cron, timezone) <> (?3, ?4)",
                          "titti", retiming->name, retiming->added, retiming->cron, retiming->timezone,
                          cron_next(cron, time(NULL)));
}

bool schedules_remove(Store *store, const char *name, GError **error)
{
    return db_run_durably(store, error, "DELETE FROM schedules WHERE name = ?", "t", name);
}

GPtrArray *schedules_list(Store *store, int64_t runs, GError **error)
{
    g_autoptr(GPtrArray) schedules =
        db_records(store, listed_schedule_type(), error,
                   "SELECT name, cron, timezone, due AS 'next:time', owner, "
                   "json_extract(submission, '$.follows') AS 'follows:json' FROM schedules ORDER BY name",
                   "");
    if (!schedules)
        return NULL;
    EACH(ListedSchedule, schedule, schedules) {
        GPtrArray *latest =
            db_records(store, listed_run_type(), error,
                       "SELECT id AS run, time AS 'time:time', job, outcome, detail FROM runs "
                       "WHERE schedule = ? ORDER BY id DESC LIMIT ?",
                       "ti", schedule->name, runs);
        if (!latest)
            return NULL;
        g_ptr_array_extend_and_steal(schedule->runs, latest);
    }
    return g_steal_pointer(&schedules);
}

int64_t schedules_owner(Store *store, const char *name, GError **error)
{
    g_autoptr(GPtrArray) schedules = load_timetables(store, error);
    if (!schedules)
        return -1;
    const Timetable *schedule = list_find(schedules, name);
    if (schedule)
        return schedule->owner;
    g_autofree const char **names = list_names(schedules);
    g_autofree char *message =
        *names ? text_unknown("schedule", name, names) : g_strdup_printf("there is no schedule \"%s\"", name);
    fail(error, ERROR_INPUT, "%s", message);
    return -1;
}

static bool add_run(Store *store, const char *name, int64_t now, const char *detail, GError **error)
{
    return db_run(store, error,
                  "INSERT INTO runs (schedule, time, outcome, detail) "
                  "SELECT ?1, ?2, CASE WHEN busy THEN 'skipped' END, "
                  "CASE WHEN busy THEN 'the previous run had not ended' ELSE ?3 END "
                  "FROM (SELECT EXISTS (SELECT 1 FROM runs WHERE schedule = ?1 AND outcome IS NULL) AS busy)",
                  "tit", name, now, detail);
}

static bool set_due(Store *store, const char *name, int64_t due, GError **error)
{
    return db_run(store, error, "UPDATE schedules SET due = ? WHERE name = ?", "it", due, name);
}

/* It also moves `schedule->due` on. */
static bool start_one(Store *store, Timetable *schedule, int64_t now, GError **error)
{
    enum { LATE_S = 60, RETRY_S = 3600 };
    g_autofree char *due = text_time(schedule->due);
    g_autofree char *late =
        now - schedule->due > LATE_S ? g_strconcat("catching up since ", due, NULL) : NULL;
    /* If its zone has since been uninstalled, the run fails and says so. */
    g_autoptr(Cron) cron = cron_parse(schedule->cron, schedule->timezone, NULL);
    schedule->due = cron ? cron_next(cron, now) : now + RETRY_S;
    if (!db_begin(store, true, error))
        return false;
    bool started = add_run(store, schedule->name, now, late, error) &&
                   set_due(store, schedule->name, schedule->due, error);
    return db_end(store, started, error);
}

bool schedules_correct(Store *store, int64_t now, GError **error)
{
    /* A smaller step back must not repeat the run that has just started. */
    enum { SMALL_STEP_S = 600 };
    g_autoptr(GPtrArray) schedules = load_timetables(store, error);
    if (!schedules)
        return false;
    EACH(const Timetable, schedule, schedules) {
        g_autoptr(Cron) cron = cron_parse(schedule->cron, schedule->timezone, NULL);
        bool is_put_off = cron && schedule->due > cron_next(cron, now + SMALL_STEP_S);
        if (is_put_off && !set_due(store, schedule->name, cron_next(cron, now), error))
            return false;
    }
    return true;
}

bool schedules_start_due(Store *store, int64_t now, int64_t *next, GError **error)
{
    g_autoptr(GPtrArray) schedules = load_timetables(store, error);
    if (!schedules)
        return false;
    *next = 0;
    EACH(Timetable, schedule, schedules) {
        if (schedule->due <= now && !start_one(store, schedule, now, error))
            return false;
        if (schedule_index == 0 || schedule->due < *next)
            *next = schedule->due;
    }
    return true;
}

int64_t schedules_start(Store *store, const char *name, GError **error)
{
    return add_run(store, name, time(NULL), "started by hand", error) ? sqlite3_last_insert_rowid(store->db)
                                                                      : 0;
}

bool schedules_open_runs(Store *store, GArray *ids, GError **error)
{
    g_autoptr(GPtrArray) runs =
        db_records(store, listed_run_type(), error,
                   "SELECT id AS run FROM runs INDEXED BY runs_open WHERE outcome IS NULL", "");
    if (!runs)
        return false;
    EACH(const ListedRun, run, runs)
        g_array_append_val(ids, run->run);
    return true;
}

ScheduledRun *schedules_load_run(Store *store, int64_t run, GError **error)
{
    g_autoptr(GPtrArray) runs = db_records(
        store, scheduled_run_type(), error,
        "SELECT r.id AS run, r.schedule, r.job, r.outcome, r.detail, s.owner, "
        "s.submission AS 'submission:json', (SELECT CASE WHEN outcome <> 'failure' THEN fingerprint END "
        "FROM runs WHERE schedule = r.schedule AND id < r.id AND outcome <> 'skipped' "
        "ORDER BY id DESC LIMIT 1) AS previous, "
        "(SELECT job FROM runs JOIN submissions USING (job) WHERE schedule = r.schedule AND id <= r.id "
        "ORDER BY id DESC LIMIT 1) AS latest_job "
        "FROM runs r LEFT JOIN schedules s ON s.name = r.schedule WHERE r.id = ?",
        "i", run);
    if (runs && runs->len == 0)
        return fail_null(error, ERROR_INPUT, "there is no run %" PRId64, run);
    return runs ? g_ptr_array_steal_index(runs, 0) : NULL;
}

static bool end_run(Store *store, int64_t run, const char *outcome, const char *detail, GError **error)
{
    if (!db_run(store, error,
                "INSERT INTO jobs (name, schedule, state, error, owner, priority, device, attached, seed, "
                "settings, submitted_at, finished_at) SELECT s.name, s.name, 'failed', "
                "json_object('message', ?2), s.owner, 0, '', 0, 0, '{}', r.time, ?3 "
                "FROM runs r JOIN schedules s ON s.name = r.schedule "
                "WHERE r.id = ?1 AND r.job IS NULL AND r.outcome IS NULL AND ?4 = 'failure'",
                "itit", run, detail ? detail : "the run failed", (int64_t)time(NULL), outcome))
        return false;
    int64_t job = sqlite3_changes(store->db) ? sqlite3_last_insert_rowid(store->db) : 0;
    if (job && !counters_add_job(store, job, error))
        return false;
    return db_run(
        store, error,
        "UPDATE runs SET outcome = ?, detail = coalesce(?, detail), job = coalesce(job, nullif(?, 0)), "
        "succeeded_at = CASE WHEN ?1 <> 'failure' THEN ? END WHERE id = ? AND outcome IS NULL",
        "ttiii", outcome, detail, job, (int64_t)time(NULL), run);
}

bool schedules_end_run(Store *store, int64_t run, RunOutcome outcome, const char *detail, GError **error)
{
    return db_begin(store, true, error) &&
           db_end(store, end_run(store, run, run_outcome_names[outcome], detail, error), error);
}
