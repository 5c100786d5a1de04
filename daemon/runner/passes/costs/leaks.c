/* A cache or a pool grows too, at first. So a suspect is called in a process of its own until its memory
 * levels off, or until time or room runs out, and only what still grows then is a leak. */
#include "daemon/runner/passes/costs/leaks.h"

#include <math.h>

#include "daemon/runner/job/rows.h"
#include "daemon/runner/passes/costs/usage.h"
#include "daemon/runner/process/tree.h"
#include "daemon/runner/workloads/request.h"
#include "daemon/stats/cost.h"
#include "schema/util/text.h"

/* The survey's own records take up to half as much, but the same on the baseline. */
static const double suspect_bytes = 512 << 10, suspect_excess_bytes = 128 << 10;
static const double level_bytes = 32 << 10, most_bytes = 1 << 30;
static const double shortest_ns = 100e6, longest_ns = 2e9;
/* The heap's free space can hide a leak at first, so memory is level only after more calls than a survey's.
 */
enum { CALLS_FOR_LEVEL = 1500, FEWEST_CALLS = 20, ROUNDS_FOR_HABIT = 6 };

static const Purpose for_leaks = { .name = "leak" };

static bool is_suspect(const VariantResult *result, const VariantResult *baseline)
{
    guint rounds = result->round_ns[TIME_COMPLETED]->len;
    double least_bytes = fmin(suspect_bytes, fmax(baseline->costs.growth_bytes, 0) + suspect_excess_bytes);
    return rounds && (result->costs.growth_bytes > least_bytes ||
                      (rounds >= ROUNDS_FOR_HABIT && 3 * result->costs.growing_rounds > 2 * rounds));
}

static bool has_seen_enough(const GArray *holdings, double elapsed_ns)
{
    const Holding *all = &g_array_index(holdings, Holding, 0), *latest = &all[holdings->len - 1];
    double room_bytes = fmin(most_bytes, (double)sysconf(_SC_PHYS_PAGES) * getpagesize() / 8);
    if (latest->resident_bytes - all->resident_bytes > room_bytes)
        return true;
    if (latest->calls >= FEWEST_CALLS && elapsed_ns > longest_ns)
        return true;
    return latest->calls >= CALLS_FOR_LEVEL && elapsed_ns > shortest_ns &&
           leak_growth_bytes(all, holdings->len) < level_bytes;
}

static bool watch_calls(const CaseResult *case_result, const VariantResult *result, Worker *worker,
                        GArray *holdings, GError **error)
{
    int64_t limit_ns = case_result_hang_limit_ns(case_result, case_result_verify_ns(case_result));
    request_open(worker, case_result->id, false);
    if (!worker_receive_ok(worker, limit_ns, error))
        return false;
    request_conduct(case_result, worker);
    int64_t started = 0, calls = 0;
    do {
        int64_t more = MAX(calls / 4, 1);
        double total_ns[TIME_N_METRICS];
        request_run(worker, 0, more, false);
        if (!request_await_times(worker, limit_ns + 2 * more * (int64_t)result_cycle_ns(result), total_ns,
                                 error))
            return false;
        started = calls ? started : monotonic_ns();
        calls += more;
        g_array_append_vals(holdings, &(Holding){ (double)calls, usage_held_bytes(worker_pid(worker)) }, 1);
    } while (!has_seen_enough(holdings, (double)(monotonic_ns() - started)));
    return request_close(worker, limit_ns, error);
}

/* A process that a leak has killed has shown it all the same. */
static void examine(CaseResult *case_result, VariantResult *result, Watch *watch)
{
    Attempt *attempt = case_result->measurement->attempt;
    const char *name = result->placed->variant->name;
    attempt_progress(attempt, "watching the memory of %s in %s", name, case_result->id->name);
    g_autoptr(GArray) holdings = g_array_new(false, false, sizeof(Holding));
    Worker *worker = NULL;
    watch_wait_until_clear(watch);
    if (worker_ensure(&worker, case_result->measurement, result->placed, &for_leaks, NULL))
        watch_calls(case_result, result, worker, holdings, NULL);
    worker_free(worker);
    tree_end(0);
    attempt_clear_blame(attempt);

    const Holding *all = (const Holding *)(void *)holdings->data;
    double bytes = leak_bytes_per_call(all, holdings->len);
    if (!bytes)
        return;
    result->costs.leak_bytes = bytes < 1 ? bytes : round(bytes);
    g_autofree char *size = text_quantity(result->costs.leak_bytes, "bytes");
    case_result_note(case_result, "%s has a leak of %s a call: its memory still grew after %.0f calls", name,
                     size, all[holdings->len - 1].calls);
    rows_record(case_result);
}

static bool examine_by(CaseResult *case_result, VariantResult *result, Watch *watch, double deadline_ns)
{
    if ((double)monotonic_ns() + FEWEST_CALLS * result_cycle_ns(result) >= deadline_ns)
        return false;
    examine(case_result, result, watch);
    return true;
}

/* Returns whether there was time. A leak is a change only if the baseline lacks it, suspect or not. */
static bool examine_case(CaseResult *case_result, Watch *watch, double deadline_ns)
{
    VariantResult *baseline = case_result_baseline(case_result);
    bool had_time = true, has_leak = false;
    EACH_RESULT(result, case_result) {
        if (result != baseline && is_suspect(result, baseline))
            had_time = examine_by(case_result, result, watch, deadline_ns) && had_time;
        has_leak = has_leak || result->costs.leak_bytes > 0;
    }
    if (has_leak)
        examine(case_result, baseline, watch);
    else if (is_suspect(baseline, baseline))
        had_time = examine_by(case_result, baseline, watch, deadline_ns) && had_time;
    return had_time;
}

void leaks_find(Measurement *measurement, Watch *watch, double allowance_ns)
{
    double deadline_ns = (double)monotonic_ns() + allowance_ns;
    guint left_out = 0;
    EACH(CaseResult, case_result, measurement->cases)
        left_out += !examine_case(case_result, watch, deadline_ns);
    if (left_out)
        attempt_note(measurement->attempt,
                     "Memory grew in the rounds of %u case%s, and there was no time to see whether it stops.",
                     left_out, plural(left_out));
}
