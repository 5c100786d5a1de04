#include "daemon/store/sweeps.h"

#include <inttypes.h>

#include "daemon/store/db.h"
#include "schema/words.h"

#define MEMBER_COUNTS(X)                                                                                     \
    X(INT, total)                                                                                            \
    X(INT, queued)                                                                                           \
    X(INT, done)                                                                                             \
    X(INT, failed)                                                                                           \
    X(INT, cancelled)                                                                                        \
    X(INT, gate_failed)                                                                                      \
    X(INT, incomplete)                                                                                       \
    X(INT, qualified) /* passed, with reasons */
DECLARE_RECORD(MemberCounts, member_counts, MEMBER_COUNTS)

static JobState state_of(const MemberCounts *jobs)
{
    if (jobs->queued == jobs->total)
        return JOB_QUEUED;
    if (jobs->done + jobs->failed + jobs->cancelled < jobs->total)
        return JOB_MEASURING;
    if (jobs->done)
        return JOB_DONE;
    return jobs->cancelled ? JOB_CANCELLED : JOB_FAILED;
}

static Gate gate_of(const MemberCounts *jobs)
{
    if (jobs->gate_failed)
        return GATE_FAIL;
    return jobs->incomplete || jobs->failed || jobs->cancelled ? GATE_INCOMPLETE : GATE_PASS;
}

static void add_reason(GPtrArray *reasons, int64_t count, int64_t total, const char *what)
{
    if (count)
        texts_printf(reasons, "%" PRId64 " of %" PRId64 " jobs %s", count, total, what);
}

bool sweeps_refresh(Store *store, int64_t sweep, GError **error)
{
    g_autoptr(GPtrArray) rows =
        db_records(store, member_counts_type(), error,
                   "SELECT count(*) AS total, sum(state = 'queued') AS queued, sum(state = 'done') AS done, "
                   "sum(state = 'failed') AS failed, sum(state = 'cancelled') AS cancelled, "
                   "sum(gate = 'fail') AS gate_failed, sum(gate = 'incomplete') AS incomplete, "
                   "sum(gate = 'pass' AND reasons <> '[]') AS qualified FROM jobs WHERE parent = ?",
                   "i", sweep);
    if (!rows)
        return false;
    const MemberCounts *jobs = rows->pdata[0];
    JobState state = state_of(jobs);
    g_autoptr(GPtrArray) reasons = texts_new();
    add_reason(reasons, jobs->gate_failed, jobs->total, "failed the gate");
    add_reason(reasons, jobs->incomplete, jobs->total, "left it incomplete");
    add_reason(reasons, jobs->failed, jobs->total, "failed");
    add_reason(reasons, jobs->cancelled, jobs->total, "did not run to the end");
    add_reason(reasons, jobs->qualified, jobs->total,
               "passed with cases that were accepted or unchecked, or an unused limit");
    bool final = job_state_is_final(state);
    g_autofree char *progress = g_strdup_printf("%" PRId64 " of %" PRId64 " jobs have ended",
                                                jobs->done + jobs->failed + jobs->cancelled, jobs->total);
    return db_run(
        store, error,
        "UPDATE jobs SET state = CASE WHEN ?3 AND cancel_requested THEN 'cancelled' ELSE ?2 END, "
        "gate = CASE WHEN ?2 = 'done' AND NOT cancel_requested THEN ?5 END, reasons = ?6, progress = ?4, "
        "error = CASE WHEN ?2 = 'failed' THEN json_object('message', 'every job of the sweep failed') END, "
        "started_at = CASE WHEN ?2 <> 'queued' THEN coalesce(started_at, ?7) END, "
        "finished_at = CASE WHEN ?3 THEN ?7 END WHERE id = ?1",
        "itittli", sweep, job_state_names[state], (int64_t) final, final ? NULL : progress,
        gate_names[gate_of(jobs)], reasons, (int64_t)time(NULL));
}
