#include "schema/metrics.h"

const char *const better_names[] = { NULL, "lower", "higher", NULL };

#define TIME(name_) .name = name_, .unit = "ns", .better = BETTER_LOWER
#define COUNTER(name_, unit_) .name = name_, .unit = unit_, .better = BETTER_LOWER, .gateable = true
#define COST(name_, unit_) .name = name_, .unit = unit_, .better = BETTER_LOWER, .noise = 0.05

const Metric metric_table[N_METRICS] = {
    [TIME_COMPLETED] = { TIME("completed_ns") },
    [TIME_HOST] = { TIME("host_ns") },
    [TIME_EVENT] = { TIME("event_ns") },
    [TIME_DEVICE] = { TIME("device_ns") },
    [METRIC_KERNEL_LAUNCHES] = { COUNTER("kernel_launches", "count"), "kernels", 5 },
    [METRIC_KERNEL_NS] = { COUNTER("kernel_ns", "ns"), "kernel time", 6, .noise = 0.1 },
    [METRIC_SYNC_CALLS] = { COUNTER("sync_calls", "count") },
    [METRIC_SYNC_NS] = { COUNTER("sync_ns", "ns") },
    [METRIC_BLOCKING_COPIES] = { COUNTER("blocking_copies", "count"), "blocking copies", 4 },
    [METRIC_BLOCKING_FREES] = { COUNTER("blocking_frees", "count") },
    [METRIC_QUERY_CALLS] = { COUNTER("query_calls", "count") },
    [METRIC_H2D_BYTES] = { COUNTER("h2d_bytes", "bytes"), "host to device", 2, .as_difference = true },
    [METRIC_D2H_BYTES] = { COUNTER("d2h_bytes", "bytes"), "device to host", 1, .as_difference = true },
    [METRIC_D2D_BYTES] = { COUNTER("d2d_bytes", "bytes"), "device to device", 3, .as_difference = true },
    [METRIC_DEVICE_ALLOCS] = { COUNTER("device_allocs", "count"), "device allocations", 7 },
    [METRIC_DEVICE_ALLOC_BYTES] = { COUNTER("device_alloc_bytes", "bytes") },
    [METRIC_DEVICE_PEAK_BYTES] = { COUNTER("device_peak_bytes", "bytes"), "device peak", 8 },
    [METRIC_DEVICE_RETAINED_BYTES] = { COUNTER("device_retained_bytes", "bytes") },
    [METRIC_POOL_ALLOCS] = { COUNTER("pool_allocs", "count"), "pool allocations", 9 },
    [METRIC_POOL_ALLOC_BYTES] = { COUNTER("pool_alloc_bytes", "bytes") },
    [METRIC_POOL_GROWTH_BYTES] = { COUNTER("pool_growth_bytes", "bytes") },
    [METRIC_POOL_PEAK_BYTES] = { COUNTER("pool_peak_bytes", "bytes"), "pool peak", 10 },
    [METRIC_POOL_RETAINED_BYTES] = { COUNTER("pool_retained_bytes", "bytes") },
    [METRIC_HEAP_ALLOCS] = { COUNTER("heap_allocs", "count"), "heap allocations", 11, .noise = 0.05 },
    [METRIC_HEAP_ALLOC_BYTES] = { COUNTER("heap_alloc_bytes", "bytes") },
    [METRIC_HEAP_PEAK_BYTES] = { COUNTER("heap_peak_bytes", "bytes"), "heap peak", 12, .noise = 0.05 },
    [METRIC_JIT_BUILDS] = { COUNTER("jit_builds", "count"), "JIT builds", 13 },
    [METRIC_FIRST_CALL_BUILDS] = { COUNTER("first_call_builds", "count"), "builds in first call", 14 },
    [METRIC_FIRST_CALL_NS] = { COST("first_call_ns", "ns"), .label = "first call", 15 },
    [METRIC_CPU_NS] = { COST("cpu_ns", "ns"), .label = "CPU time", 16 },
    [METRIC_PEAK_RSS_BYTES] = { COST("peak_rss_bytes", "bytes"), .label = "peak memory", 17 },
    [METRIC_HELD_BYTES] = { COST("held_bytes", "bytes"), .label = "memory held", 18 },
};

Better better_from_name(const char *name)
{
    if (streq(name, better_names[BETTER_LOWER]))
        return BETTER_LOWER;
    return streq(name, better_names[BETTER_HIGHER]) ? BETTER_HIGHER : BETTER_UNKNOWN;
}

const Metric *metric_find(const char *name)
{
    EACH_METRIC(metric, ALL_METRICS)
        if (streq(metric->name, name))
            return metric;
    return NULL;
}

const Metric *metric_of_rank(int rank)
{
    EACH_METRIC(metric, ALL_METRICS)
        if (metric->label && metric->rank == rank)
            return metric;
    return NULL;
}

const char **metric_names(MetricRange range)
{
    const char **names = g_new0(const char *, range.end - range.first + 1);
    for (int i = range.first; i < range.end; i++)
        names[i - range.first] = metric_table[i].name;
    return names;
}

bool metric_is_main_time(const char *name)
{
    return streq(name, MAIN_METRIC) || streq(name, metric_table[TIME_COMPLETED].name);
}

const char *metric_unit(const char *name)
{
    if (g_str_has_suffix(name, "_ns"))
        return "ns";
    return g_str_has_suffix(name, "_bytes") ? "bytes" : "count";
}
