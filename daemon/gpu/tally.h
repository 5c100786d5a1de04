/* What a trace adds up to. docs/gpu.md defines the metrics. */
#pragma once

#include "daemon/gpu/trace.h"
#include "schema/report.h"

/* By MetricId. Each of TRACE_METRICS has a value or else a reason, which the trace may own. */
typedef struct {
    int64_t values[N_METRICS];
    const char *why[N_METRICS];
} Tally;

Tally tally_metrics(const Trace *trace);
/* For how long the GPU ran any kernel, copy or fill. Gaps do not count, and overlaps count once. */
uint64_t tally_busy_ns(const Trace *trace);
/* The gaps between the first and the last work of each range, in which the GPU ran none. */
uint64_t tally_idle_ns(const Trace *trace);
TracedNames *tally_names(const Trace *trace);
/* The events in Chrome's trace format, timed from the first, without process ids. */
json_t *tally_timeline(const Trace *trace);

/* Whether a CUDA function makes the host wait for the GPU. */
bool tally_is_sync(const char *call);
