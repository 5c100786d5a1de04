/* Schedules and their runs, as the daemon's replies give them. Times are ISO 8601. */
#pragma once

#include "schema/submission.h"

typedef enum { RUN_PASS, RUN_REGRESSION, RUN_INCOMPLETE, RUN_FAILURE, RUN_SKIPPED, RUN_OPEN } RunOutcome;
static const char *const run_outcome_names[] = { "pass",    "regression", "incomplete",
                                                 "failure", "skipped",    NULL };

/* The reply to `outcome`, and with `run` the request `end_run`. */
#define RUN_ENDING(X) X(WORD, outcome, RunOutcome, run_outcome_names, RUN_OPEN) X(TEXT, detail)
DECLARE_RECORD(RunEnding, run_ending, RUN_ENDING)

#define LISTED_RUN(X) X(INT, run) X(TEXT, time) X(ID, job) RUN_ENDING(X)
DECLARE_RECORD(ListedRun, listed_run, LISTED_RUN)

#define LISTED_SCHEDULE(X)                                                                                   \
    X(TEXT, name)                                                                                            \
    X(TEXT, cron)                                                                                            \
    X(TEXT, timezone)                                                                                        \
    X(TEXT, next)                                                                                            \
    X(RECORD, follows, FollowedSpec, followed_spec) /* none if it keeps a copy of its spec */                \
    X(INT, owner)                                                                                            \
    X(LIST, runs, listed_run) /* the latest, newest first */
DECLARE_RECORD(ListedSchedule, listed_schedule, LISTED_SCHEDULE)

/* Once its schedule is removed, a run has no `owner` or `submission`. */
#define SCHEDULED_RUN(X)                                                                                     \
    X(INT, run)                                                                                              \
    X(TEXT, schedule)                                                                                        \
    X(ID, job)                                                                                               \
    RUN_ENDING(X)                                                                                            \
    X(MAYBE_INT, owner)                                                                                      \
    X(RECORD, submission, Submission, submission)                                                            \
    X(ID, latest_job) /* of this run, or else of the last one that submitted any */                          \
    X(TEXT, previous) /* the fingerprint of the last run that measured */
DECLARE_RECORD(ScheduledRun, scheduled_run, SCHEDULED_RUN)

/* The reply to `run` with `secrets`: what an agent needs to carry it out. */
#define RUN_ORDERS(X)                                                                                        \
    X(RECORD, run, ScheduledRun, scheduled_run, .required = true)                                            \
    X(TEXT, notify)          /* the daemon's own command */                                                  \
    X(TEXTS, kept_from_jobs) /* the daemon's variables that jobs do not inherit */                           \
    X(TEXT, problem)         /* why the submission still lacks its secrets */
DECLARE_RECORD(RunOrders, run_orders, RUN_ORDERS)

/* The request `retime`: the times that a followed spec now names. `added` tells its schedule from a later one
 * of that name. */
#define RETIMING(X)                                                                                          \
    X(TEXT, name, .required = true)                                                                          \
    X(INT, added)                                                                                            \
    X(TEXT, cron, .required = true)                                                                          \
    X(TEXT, timezone, .required = true)
DECLARE_RECORD(Retiming, retiming, RETIMING)
