#include "daemon/runner/passes/trace/probe.h"

#include "daemon/gpu/tally.h"
#include "daemon/runner/job/traces.h"
#include "daemon/runner/process/tree.h"
#include "daemon/runner/workloads/worker.h"
#include "daemon/stats/pace.h"
#include "schema/util/robust.h"
#include "schema/util/fs.h"

/* The median of a few calls leaves out one that happens to grow a cache. */
enum { CALLS = 3 };
static const double dear_call_ns = 200e6;

typedef struct {
    Run *run;
    const Side *side;
    Pass pass;
    Worker *worker;
    Journal *timeline;
} Probe;

static bool is_command(const Probe *probe)
{
    return workload_is_program(&probe->side->variant->workload);
}

static void keep_trace(const Probe *probe, Trial *trial, Leg *leg, const Trace *trace)
{
    if (trace->lost)
        return;
    trial_check_streams(trial, leg, trace->other_streams);
    leg->names = tally_names(trace);
    journal_write(probe->timeline, "timeline",
                  json_pack("{ss ss so}", "case", trial->id->name, "variant", probe->side->variant->name,
                            "events", tally_timeline(trace)));
    if (trace->loaded_code)
        trial_note(trial, "%s compiles or loads GPU code even in a warm call", probe->side->variant->name);
}

/* One call's counters. A NULL `trial` makes it a warm-up, whose trace is not kept. */
static json_t *count_call(Probe *probe, Block block, int64_t limit_ns, Trial *trial, GError **error)
{
    worker_send_run(probe->worker, block.dropped, block.calls);
    g_autoptr(json_t) counters = worker_receive_counters(probe->worker, limit_ns, error);
    if (!counters || probe->pass != PASS_TRACE)
        return g_steal_pointer(&counters);
    g_autoptr(Trace) trace = traces_collect(probe->side);
    if (trial)
        keep_trace(probe, trial, &trial->legs[probe->side->position], trace);
    return tally_metrics(trace);
}

/* Sets each counter to its median, unless some call lacks it. */
static void merge_calls(json_t *counters, const json_t *calls)
{
    const char *name;
    json_t *first;
    json_object_foreach(json_array_get(calls, 0), name, first) {
        double values[CALLS];
        json_t *reason = NULL;
        for (size_t i = 0; i < json_array_size(calls); i++) {
            json_t *value = json_object_get(json_array_get(calls, i), name);
            values[i] = json_number_value(value);
            reason = json_is_string(value) ? value : reason;
        }
        json_object_set_new(counters, name,
                            reason ? json_incref(reason)
                                   : json_real(robust_median(values, json_array_size(calls))));
    }
}

static bool probe_leg(Probe *probe, Trial *trial, Leg *leg, GError **error)
{
    int64_t limit_ns = trial_hang_limit_ns(trial, 10 * leg->verify_ns);
    size_t count = leg->call_ns > dear_call_ns ? 1 : CALLS;
    worker_send_open(probe->worker, trial->id, false);
    if (!worker_receive_ok(probe->worker, limit_ns, error))
        return false;
    trial_send_restore(trial, probe->worker);
    g_autoptr(json_t) warm_up =
        is_command(probe) ? json_object() : count_call(probe, (Block){ count > 1, 1 }, limit_ns, NULL, error);
    g_autoptr(json_t) calls = json_array();
    for (size_t i = 0; warm_up && i < count; i++)
        if (json_array_append_new(calls, count_call(probe, (Block){ 0, 1 }, limit_ns,
                                                    i + 1 == count ? trial : NULL, error)) < 0)
            return false;
    if (!warm_up)
        return false;
    worker_send(probe->worker, "close", NULL);
    if (!worker_receive_ok(probe->worker, limit_ns, error))
        return false;
    merge_calls(leg->counters, calls);
    return true;
}

static bool start_worker(Probe *probe, Watch *watch, GError **error)
{
    g_clear_pointer(&probe->worker, worker_free);
    tree_end(0);
    watch_wait_until_clear(watch);
    if (!traces_reset(probe->side, error))
        return false;
    probe->worker = worker_start(probe->run, probe->side, probe->pass, 0, error);
    return probe->worker && worker_await(probe->worker, error);
}

static void explain_gaps(json_t *counters, const char *const *names, const char *reason)
{
    for (; *names; names++)
        json_set_text(counters, *names, reason);
}

/* The workload has already run without these instruments, so a failure here costs only counters. */
static void probe_side(Probe *probe, const GPtrArray *trials, Watch *watch)
{
    g_autoptr(GError) start_problem = NULL;
    run_progress(probe->run, probe->pass == PASS_TRACE ? "tracing %s" : "counting the allocations of %s",
                 probe->side->variant->name);
    EACH(Trial, trial, trials) {
        Leg *leg = &trial->legs[probe->side->position];
        g_autoptr(GError) problem = NULL;
        if (!leg_was_timed(leg))
            continue;
        if (!start_problem &&
            (worker_is_usable(probe->worker) || start_worker(probe, watch, &start_problem)) &&
            probe_leg(probe, trial, leg, &problem))
            continue;
        g_assert(start_problem || problem);
        g_autofree char *reason =
            g_strconcat("the pass failed: ", (start_problem ? start_problem : problem)->message, NULL);
        explain_gaps(leg->counters, probe->pass == PASS_TRACE ? trace_metric_names : heap_metric_names,
                     reason);
    }
    g_clear_pointer(&probe->worker, worker_free);
    tree_end(0);
}

static const char off[] = "measure.trace is off";

static const char *why_no_device_time(const Side *side)
{
    if (!side->variant->on_gpu)
        return "device is cpu";
    if (!side_has_context(side))
        return "a command is traced only after its rounds: see kernel_ns";
    return side->run->spec->measure.trace ? "the job ended before a round was traced" : off;
}

void probe_record_unmeasured(const Run *run)
{
    bool traced = run->spec->measure.trace;
    json_t *by_variant = json_object();
    EACH(const Side, side, run->sides) {
        const Variant *variant = side->variant;
        const char *cpu = variant->on_gpu ? NULL : "device is cpu";
        bool is_command = workload_is_program(&variant->workload);
        json_set_text(side->unmeasured, time_metric_names[TIME_EVENT],
                      cpu          ? cpu
                      : is_command ? "a command has no stream to time"
                                   : "the events could not be read");
        json_set_text(side->unmeasured, time_metric_names[TIME_DEVICE], why_no_device_time(side));
        explain_gaps(side->unmeasured, trace_metric_names,
                     cpu      ? cpu
                     : traced ? "the job ended before the trace pass"
                              : off);
        explain_gaps(side->unmeasured, pool_metric_names,
                     cpu      ? cpu
                     : traced ? "the workload uses neither CuPy's pool nor PyTorch's"
                              : off);
        explain_gaps(side->unmeasured, heap_metric_names,
                     !traced      ? off
                     : is_command ? "not counted for a whole command"
                                  : "the allocation pass did not count it");
        json_object_set(by_variant, variant->name, side->unmeasured);
    }
    run_record_finding(run, "unmeasured", by_variant);
}

Journal *probe_open_timeline(const Run *run, GError **error)
{
    g_autofree char *path = g_build_filename(run->dir, "timeline.jsonl", NULL);
    return fs_remove(path, error) ? journal_open(path, error) : NULL;
}

bool probe_passes(Run *run, const GPtrArray *trials, Watch *watch, GError **error)
{
    g_autoptr(Journal) timeline = probe_open_timeline(run, error);
    if (!timeline)
        return false;
    EACH(const Side, side, run->sides) {
        bool wanted = false;
        EACH(const Trial, trial, trials)
            wanted = wanted || leg_was_timed(&trial->legs[side_index]);
        if (wanted && side->variant->on_gpu)
            probe_side(&(Probe){ run, side, PASS_TRACE, NULL, timeline }, trials, watch);
        if (wanted && !side_is_command(side))
            probe_side(&(Probe){ run, side, PASS_ALLOCATE, NULL, timeline }, trials, watch);
    }
    return journal_check(timeline, error);
}
