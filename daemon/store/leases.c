#include "daemon/store/leases.h"

#include "daemon/store/counters.h"
#include "daemon/store/db.h"

#define OF_ATTEMPT " WHERE id = ?1 AND attempt = ?2 AND state <> 'queued'"

#define UNRESTORED(X) X(TEXT, device) X(TEXT, reason)
DECLARE_RECORD(Unrestored, unrestored, UNRESTORED)

bool leases_store_plan(Store *store, const LeasePlan *plan, GError **error)
{
    /* A patch leaves out what is null. */
    return db_run(store, error,
                  "UPDATE jobs SET environment = json_patch(environment, json_object('lease', json_object("
                  "'before', ?3, 'after', ?4))), "
                  "findings = json_set(findings, '$.lease.device', ?5)" OF_ATTEMPT,
                  "iittt", plan->job, plan->attempt, plan->before, plan->after, plan->device);
}

bool leases_store_condition(Store *store, int64_t job, int64_t attempt, const char *device, const char *mark,
                            GError **error)
{
    return db_run(store, error,
                  "UPDATE jobs SET environment = json_set(environment, '$.lease.unrestored', json('true')), "
                  "findings = json_set(findings, '$.lease.device', ?3, '$.lease.unrestored', found.reason) "
                  "FROM (SELECT coalesce((SELECT reason FROM unrestored WHERE device = ?3), ?4) AS reason) "
                  "found" OF_ATTEMPT " AND found.reason IS NOT NULL",
                  "iitt", job, attempt, device, mark);
}

static bool note_restoration(Store *store, const char *device, const CommandRun *run, const char *summary,
                             GError **error)
{
    if (run->outcome == COMMAND_PASSED)
        return db_run(store, error, "DELETE FROM unrestored WHERE device = ?", "t", device);
    return db_run(store, error, "REPLACE INTO unrestored VALUES (?, ?)", "tt", device, summary);
}

static bool store_run(Store *store, const LeasePlan *plan, LeaseMoment moment, const CommandRun *run,
                      const char *summary, GError **error)
{
    g_autoptr(json_t) json = command_run_to_json(run);
    if (!db_run(store, error,
                "UPDATE jobs SET findings = json_set(findings, '$.lease.' || ?3, json(?4))" OF_ATTEMPT,
                "iitj", plan->job, plan->attempt, lease_moment_names[moment], json))
        return false;
    if (moment == LEASE_AFTER && !note_restoration(store, plan->device, run, summary, error))
        return false;
    return counters_add(store, moment == LEASE_BEFORE ? COUNTER_BEFORE : COUNTER_AFTER, plan->device,
                        command_outcome_names[run->outcome], 1, error);
}

bool leases_store_run(Store *store, const LeasePlan *plan, LeaseMoment moment, const CommandRun *run,
                      const char *summary, GError **error)
{
    return db_begin(store, false, error) &&
           db_end(store, store_run(store, plan, moment, run, summary, error), error);
}

GPtrArray *leases_unrestored(Store *store, GError **error)
{
    g_autoptr(GPtrArray) rows =
        db_records(store, unrestored_type(), error, "SELECT device, reason FROM unrestored", "");
    if (!rows)
        return NULL;
    GPtrArray *pairs = pairs_new();
    EACH(const Unrestored, row, rows)
        pairs_add(pairs, row->device, row->reason);
    return pairs;
}

bool leases_store_time(Store *store, const char *device, bool is_job, int64_t held_ns, GError **error)
{
    return db_begin(store, false, error) &&
           db_end(store,
                  counters_add(store, COUNTER_LEASED_NS, device, is_job ? "job" : "hold", held_ns, error),
                  error);
}
