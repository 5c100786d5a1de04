/* How long devices were leased, and what became of the commands around leases, which come here masked. */
#pragma once

#include "daemon/store/store.h"
#include "schema/lease_folder.h"

bool leases_store_time(Store *store, const char *device, bool is_job, int64_t held_ns, GError **error);
/* Adds the commands to the environment of the plan's job. */
bool leases_store_plan(Store *store, const LeasePlan *plan, GError **error);
/* Says in a job's report and environment if the device is unrestored, by this daemon's record or by `mark`,
 * which may be NULL. */
bool leases_store_condition(Store *store, int64_t job, int64_t attempt, const char *device, const char *mark,
                            GError **error);
/* Counts a run, and adds it to its job's report unless that attempt has been forgotten. One after the lease
 * also says whether the device is restored: if not, `summary` is kept as the reason. */
bool leases_store_run(Store *store, const LeasePlan *plan, LeaseMoment moment, const CommandRun *run,
                      const char *summary, GError **error);
/* Pairs: each device whose latest command after a lease has failed, and how. */
GPtrArray *leases_unrestored(Store *store, GError **error);
