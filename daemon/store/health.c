#include "daemon/store/health.h"

#include "daemon/store/db.h"

GPtrArray *health_backlogs(Store *store, GError **error)
{
    return db_records(
        store, backlog_type(), error,
        "SELECT coalesce(executor, 'local') AS executor, state, count(*) AS jobs, "
        "min(submitted_at) FILTER (WHERE NOT backfill) AS oldest FROM jobs INDEXED BY jobs_unfinished "
        "WHERE finished_at IS NULL AND members = 0 GROUP BY 1, 2",
        "");
}

GPtrArray *health_schedules(Store *store, GError **error)
{
    return db_records(
        store, schedule_health_type(), error,
        "SELECT s.name, s.due, coalesce(good.succeeded_at, 0) AS succeeded, "
        "(SELECT time FROM runs INDEXED BY runs_by_schedule WHERE schedule = s.name AND id > "
        "coalesce(good.id, 0) "
        "AND outcome IS NOT 'skipped' ORDER BY id LIMIT 1) AS pending_since, "
        "(SELECT outcome FROM runs INDEXED BY runs_by_schedule WHERE schedule = s.name AND outcome <> "
        "'skipped' "
        "ORDER BY id DESC LIMIT 1) AS latest "
        "FROM schedules s LEFT JOIN runs good ON good.id = (SELECT id FROM runs INDEXED BY runs_by_schedule "
        "WHERE schedule = s.name AND succeeded_at IS NOT NULL ORDER BY id DESC LIMIT 1) ORDER BY s.name",
        "");
}

int64_t health_count_runs(Store *store, const char *schedule, RunOutcome outcome, GError **error)
{
    return db_count(store, error, "SELECT count(*) FROM runs WHERE schedule = ? AND outcome = ?", "tt",
                    schedule, run_outcome_names[outcome]);
}
