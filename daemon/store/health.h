/* What the database says of the daemon's health. None of it reads the jobs that have ended. */
#pragma once

#include "daemon/store/store.h"
#include "schema/schedule.h"
#include "schema/words.h"

/* An executor's jobs in one state. `oldest` passes over backfills, which are meant to wait. Times are Unix
 * times, here and below. */
#define BACKLOG(X)                                                                                           \
    X(TEXT, executor) X(WORD, state, JobState, job_state_names, JOB_QUEUED) X(INT, jobs) X(MAYBE_INT, oldest)
DECLARE_RECORD(Backlog, backlog, BACKLOG)

#define SCHEDULE_HEALTH(X)                                                                                   \
    X(TEXT, name)                                                                                            \
    X(INT, due)                                                                                              \
    X(INT, succeeded)           /* 0 for never */                                                            \
    X(MAYBE_INT, pending_since) /* the start of the first run since then, which has failed or is open */     \
    X(WORD, latest, RunOutcome, run_outcome_names, RUN_OPEN) /* of those that ended and were not skipped */
DECLARE_RECORD(ScheduleHealth, schedule_health, SCHEDULE_HEALTH)

/* The Backlogs that have jobs. A sweep counts as its members. */
GPtrArray *health_backlogs(Store *store, GError **error);
/* A ScheduleHealth for each. */
GPtrArray *health_schedules(Store *store, GError **error);
/* -1 on failure. */
int64_t health_count_runs(Store *store, const char *schedule, RunOutcome outcome, GError **error);
