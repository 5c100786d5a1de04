/* The metrics that matrixd measures itself, in one table. docs/reports.md, docs/costs.md and docs/gpu.md
 * describe them.
 *
 * A harness's metric, or an imported one, is not in it. So a report's Reading has its own name, unit and
 * direction. */
#pragma once

#include "schema/util/base.h"

/* Another tool's main time, and the relative standard deviation of its samples where it gives one. */
#define MAIN_METRIC "time_ns"
#define NOISE_METRIC "time_noise"

typedef enum { BETTER_UNKNOWN, BETTER_LOWER, BETTER_HIGHER } Better;
/* NULL, "lower", "higher" and NULL. */
extern const char *const better_names[];
Better better_from_name(const char *name);

/* A value of any metric. */
typedef struct {
    const char *metric;
    const char *unit; /* "ns", "bytes", "count", "fraction", "Hz", a rate such as "bytes/s", or "" */
    Better better;
    double value; /* finite, or NaN together with `why` */
    const char *why;
} Figure;

/* The metrics of the timing pass, which are the table's first. Workers report those before TIME_DEVICE, in
 * this order; that one is read from their traces. */
typedef enum { TIME_COMPLETED, TIME_HOST, TIME_EVENT, TIME_DEVICE, TIME_N_METRICS } TimeMetric;

/* The others' places in the table. */
typedef enum {
    METRIC_KERNEL_LAUNCHES = TIME_N_METRICS,
    METRIC_KERNEL_NS,
    METRIC_SYNC_CALLS,
    METRIC_SYNC_NS,
    METRIC_BLOCKING_COPIES,
    METRIC_BLOCKING_FREES,
    METRIC_QUERY_CALLS,
    METRIC_H2D_BYTES,
    METRIC_D2H_BYTES,
    METRIC_D2D_BYTES,
    METRIC_DEVICE_ALLOCS,
    METRIC_DEVICE_ALLOC_BYTES,
    METRIC_DEVICE_PEAK_BYTES,
    METRIC_DEVICE_RETAINED_BYTES,
    METRIC_POOL_ALLOCS,
    METRIC_POOL_ALLOC_BYTES,
    METRIC_POOL_GROWTH_BYTES,
    METRIC_POOL_PEAK_BYTES,
    METRIC_POOL_RETAINED_BYTES,
    METRIC_HEAP_ALLOCS,
    METRIC_HEAP_ALLOC_BYTES,
    METRIC_HEAP_PEAK_BYTES,
    METRIC_JIT_BUILDS,
    METRIC_FIRST_CALL_BUILDS,
    METRIC_FIRST_CALL_NS,
    METRIC_CPU_NS,
    METRIC_PEAK_RSS_BYTES,
    METRIC_HELD_BYTES,
    N_METRICS,
} MetricId;

typedef struct {
    const char *name, *unit;
    Better better;
    bool gateable; /* by gate.max_increase */

    /* How a row's `changes` speak of it, if they do. */
    const char *label;
    int rank;           /* its place among them, from 1 */
    bool as_difference; /* "+8 B host to device", and not "kernels 3 → 2" */
    double noise;       /* a relative change that is not worth a mention */
} Metric;

extern const Metric metric_table[N_METRICS];

/* Neighbours in the table, from `first` to before `end`. */
typedef struct {
    int first, end;
} MetricRange;

#define ALL_METRICS ((MetricRange){ 0, N_METRICS })
#define TIME_METRICS ((MetricRange){ 0, TIME_N_METRICS })
#define COUNTER_METRICS ((MetricRange){ TIME_N_METRICS, METRIC_FIRST_CALL_NS })
#define TRACE_METRICS ((MetricRange){ METRIC_KERNEL_LAUNCHES, METRIC_POOL_ALLOCS })
#define POOL_METRICS ((MetricRange){ METRIC_POOL_ALLOCS, METRIC_HEAP_ALLOCS })
#define HEAP_METRICS ((MetricRange){ METRIC_HEAP_ALLOCS, METRIC_JIT_BUILDS })
#define BUILD_METRICS ((MetricRange){ METRIC_JIT_BUILDS, METRIC_FIRST_CALL_NS })
/* These have verdicts of their own. */
#define COST_METRICS ((MetricRange){ METRIC_FIRST_CALL_NS, N_METRICS })
/* What gate.max_ratio can limit. */
#define RATIO_METRICS ((MetricRange){ METRIC_JIT_BUILDS, N_METRICS })

#define EACH_METRIC(metric, range)                                                                           \
    for (const Metric *metric = metric_table + (range).first; metric < metric_table + (range).end; metric++)

/* Each is NULL if there is none. */
const Metric *metric_find(const char *name);
const Metric *metric_of_rank(int rank);
/* They end with NULL. Free the array, and not the strings. */
const char **metric_names(MetricRange range);
/* Whether it is the main time of a tool's, or our own. */
bool metric_is_main_time(const char *name);
/* What the end of any metric's name says: "ns", "bytes" or "count". */
const char *metric_unit(const char *name);
