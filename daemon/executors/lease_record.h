/* Where a lease's commands are recorded: the daemon's log and counters, and for a job its environment, its
 * report and its log. What cannot be stored is logged, and holds nothing up. */
#pragma once

#include "daemon/executors/lifecycle.h"
#include "schema/lease_folder.h"

/* For a lease that is beginning. */
void lease_record_plan(const QueueContext *context, const LeasePlan *plan);
/* It first masks `run`, and cuts its output short. */
void lease_record_run(const QueueContext *context, const LeasePlan *plan, LeaseMoment moment,
                      CommandRun *run);
/* "the command before the lease exited with status 1", and for a failure the last line that it wrote. */
char *lease_record_describe(LeaseMoment moment, const CommandRun *run);
