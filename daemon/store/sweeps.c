#include "daemon/store/sweeps.h"

#include "daemon/store/db.h"
#include "schema/util/text.h"
#include "schema/words.h"

json_t *sweeps_members(Store *store, int64_t sweep, GError **error)
{
    return db_rows(store, error, "SELECT id, name, state, gate FROM jobs WHERE parent = ? ORDER BY id", "i",
                   sweep);
}

GArray *sweeps_member_ids(Store *store, int64_t sweep, GError **error)
{
    g_autoptr(json_t) rows =
        db_rows(store, error, "SELECT id FROM jobs WHERE parent = ? ORDER BY id", "i", sweep);
    GArray *ids = rows ? g_array_new(false, false, sizeof(int64_t)) : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        g_array_append_vals(ids, &(int64_t){ json_get_int(json_array_get(rows, i), "id") }, 1);
    return ids;
}

static void add_reason(json_t *reasons, size_t count, size_t total, const char *what)
{
    if (count)
        json_append_printf(reasons, "%zu of %zu jobs %s", count, total, what);
}

bool sweeps_refresh(Store *store, int64_t sweep, GError **error)
{
    g_autoptr(json_t) groups =
        db_rows(store, error,
                "SELECT state, gate, count(*) AS jobs, sum(gate = 'pass' AND reasons <> '[]') AS qualified "
                "FROM jobs WHERE parent = ? GROUP BY 1, 2",
                "i", sweep);
    if (!groups)
        return false;
    size_t states[JOB_N_STATES] = { 0 }, gates[GATE_FAIL + 1] = { 0 }, total = 0, qualified = 0, index;
    json_t *group;
    json_array_foreach(groups, index, group) {
        size_t count = (size_t)json_get_int(group, "jobs");
        int state = text_index(json_get_text(group, "state"), job_state_names),
            gate = text_index(json_get_text(group, "gate"), gate_names);
        states[MAX(state, 0)] += count;
        gates[MAX(gate, 0)] += count;
        total += count;
        qualified += (size_t)json_get_int(group, "qualified");
    }
    size_t broken = states[JOB_FAILED] + states[JOB_CANCELLED], ended = states[JOB_DONE] + broken;
    JobState state = states[JOB_QUEUED] == total ? JOB_QUEUED
                     : ended < total             ? JOB_MEASURING
                     : states[JOB_DONE]          ? JOB_DONE
                     : states[JOB_CANCELLED]     ? JOB_CANCELLED
                                                 : JOB_FAILED;
    Gate gate = gates[GATE_FAIL] ? GATE_FAIL : gates[GATE_INCOMPLETE] || broken ? GATE_INCOMPLETE : GATE_PASS;
    g_autoptr(json_t) reasons = json_array();
    add_reason(reasons, gates[GATE_FAIL], total, "failed the gate");
    add_reason(reasons, gates[GATE_INCOMPLETE], total, "left it incomplete");
    add_reason(reasons, states[JOB_FAILED], total, "failed");
    add_reason(reasons, states[JOB_CANCELLED], total, "did not run to the end");
    add_reason(reasons, qualified, total, "passed with cases that were accepted or unchecked");
    g_autofree char *progress = g_strdup_printf("%zu of %zu jobs have ended", ended, total);
    return db_run(
        store, error,
        "UPDATE jobs SET state = CASE WHEN ?3 AND cancel_requested THEN 'cancelled' ELSE ?2 END, progress = "
        "?4, "
        "gate = CASE WHEN ?2 = 'done' AND NOT cancel_requested THEN ?5 END, reasons = ?6, "
        "error = CASE WHEN ?2 = 'failed' THEN json_object('message', 'every job of the sweep failed') END, "
        "started_at = CASE WHEN ?2 <> 'queued' THEN coalesce(started_at, ?7) END, "
        "finished_at = CASE WHEN ?3 THEN ?7 END WHERE id = ?1",
        "itittji", sweep, job_state_names[state], (int64_t)(ended == total), ended < total ? progress : NULL,
        gate_names[gate], reasons, (int64_t)time(NULL));
}
