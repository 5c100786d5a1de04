/* Schedules as rows, and a record of each time that one came due: its runs. */
#pragma once

#include "daemon/store/store.h"
#include "schema/schedule.h"
#include "schema/spec/spec.h"

/* Adds a schedule, or replaces the one of that name. */
bool schedules_put(Store *store, const Spec *spec, const Submission *submission, int64_t owner,
                   GError **error);
/* Changes nothing if the times are the same, or the schedule has since been removed or replaced. */
bool schedules_retime(Store *store, const Retiming *retiming, GError **error);
bool schedules_remove(Store *store, const char *name, GError **error);
/* ListedSchedules, each with that many runs at most. */
GPtrArray *schedules_list(Store *store, int64_t runs, GError **error);
/* The schedule's owner, or -1 if there is none of that name. `error` may then suggest another name. */
int64_t schedules_owner(Store *store, const char *name, GError **error);

/* Brings forward the runs that a clock which was ahead has put off. */
bool schedules_correct(Store *store, int64_t now, GError **error);
/* Starts one run for each schedule that is due, however many it has missed. `*next` is when the next is, or
 * 0. */
bool schedules_start_due(Store *store, int64_t now, int64_t *next, GError **error);
/* Starts a run now, and returns its id or 0. While an earlier one goes on, it is recorded as skipped. */
int64_t schedules_start(Store *store, const char *name, GError **error);
/* Appends the ids of the runs that have not ended. */
bool schedules_open_runs(Store *store, GArray *ids, GError **error);
ScheduledRun *schedules_load_run(Store *store, int64_t run, GError **error);
/* A failure without a job gets one, so that the schedule's latest report shows it. An ended run is left as it
 * is. */
bool schedules_end_run(Store *store, int64_t run, RunOutcome outcome, const char *detail, GError **error);
