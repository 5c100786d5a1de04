/* The allocation pass: what a call takes from the heap and from GPU pools, as its worker counts it. */
#include "daemon/runner/passes/probe.h"
#include "daemon/runner/process/child.h"
#include "schema/util/paths.h"

static const char *why_not(const PlacedVariant *placed, const Metric *metric)
{
    bool of_pool = metric < &metric_table[HEAP_METRICS.first];
    if (of_pool && !placed->variant->on_gpu)
        return "device is cpu";
    if (!placed->attempt->spec->measure.trace)
        return "measure.trace is off";
    /* A worker that finds a pool reports it all the same. */
    if (of_pool)
        return "the workload uses neither CuPy's pool nor PyTorch's";
    return workload_kind(placed)->whole_process ? "not counted for a whole command" : NULL;
}

static bool instrument(const PlacedVariant *placed, Launch *launch, GError **error)
{
    g_autofree char *library = paths_library("libmatrix-heap.so");
    launch->env = environ_preload(launch->env, library);
    launch_set(launch, "PYTHONMALLOC", "malloc"); /* Python's own arenas would hide its objects */
    return true;
}

static bool collect(Probe *probe, CaseResult *case_result, VariantResult *result, GError **error)
{
    return probe_count(probe, case_result, result, NULL, error);
}

const Pass allocation_pass = {
    .doing = "counting the allocations of",
    .metrics = &metric_table[METRIC_POOL_ALLOCS],
    .n_metrics = METRIC_HEAP_PEAK_BYTES + 1 - METRIC_POOL_ALLOCS,
    .purpose = &(const Purpose){ .name = "allocate", .instrument = instrument },
    .why_not = why_not,
    .why_absent = "the allocation pass did not count it",
    .collect = collect,
};
