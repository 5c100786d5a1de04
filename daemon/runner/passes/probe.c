#include "daemon/runner/passes/probe.h"

#include "daemon/runner/process/tree.h"
#include "schema/util/robust.h"

/* The median of a few calls leaves out one that happens to grow a cache. */
enum { CALLS = 3 };
static const double dear_call_ns = 200e6;

static bool ensure_worker(Probe *probe, GError **error)
{
    if (!probe->start_problem && !worker_is_usable(probe->worker)) {
        g_clear_pointer(&probe->worker, worker_free);
        tree_end(0);
        watch_wait_until_clear(probe->watch);
        worker_ensure(&probe->worker, probe->measurement, probe->placed, probe->pass->purpose,
                      &probe->start_problem);
    }
    if (!probe->start_problem)
        return true;
    g_propagate_error(error, g_error_copy(probe->start_problem));
    return false;
}

/* A reason from any call takes the place of the median. */
static void keep_medians(GPtrArray *counters, const GPtrArray *calls)
{
    EACH(const Figure, first, (const GPtrArray *)calls->pdata[0]) {
        double values[CALLS];
        const char *why = NULL;
        EACH(const GPtrArray, figures, calls) {
            values[figures_index] = figures_value(figures, first->metric);
            if (figures_why(figures, first->metric))
                why = figures_why(figures, first->metric);
        }
        figures_set(counters, first->metric, why ? 0 : robust_median(values, calls->len), why);
    }
}

bool probe_count(Probe *probe, CaseResult *case_result, VariantResult *result, CallReader read,
                 GError **error)
{
    int64_t limit_ns = case_result_hang_limit_ns(case_result, 10 * result->verify_ns);
    bool is_dear = result->call_ns > dear_call_ns;
    int warm_ups = workload_kind(probe->placed)->whole_process ? 0 : 1,
        count = warm_ups + (is_dear ? 1 : CALLS);
    if (!ensure_worker(probe, error))
        return false;
    request_open(probe->worker, case_result->id, false);
    if (!worker_receive_ok(probe->worker, limit_ns, error))
        return false;
    request_restore(case_result, probe->worker);
    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (int i = 0; i < count; i++) {
        g_autoptr(GPtrArray) figures = figures_new();
        request_run(probe->worker, i < warm_ups && !is_dear ? 1 : 0, 1, false);
        if (!request_await_counters(probe->worker, limit_ns, figures, error))
            return false;
        if (read)
            read(probe, figures, i + 1 == count ? case_result : NULL);
        if (i >= warm_ups)
            g_ptr_array_add(calls, g_steal_pointer(&figures));
    }
    if (!request_close(probe->worker, limit_ns, error))
        return false;
    keep_medians(result->counters, calls);
    return true;
}
