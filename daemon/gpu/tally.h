/* What a trace adds up to. docs/gpu.md defines the metrics. */
#pragma once

#include "daemon/gpu/trace.h"
#include "schema/util/json.h"

/* Every trace metric, as a number or as a string that says why there is none. */
json_t *tally_metrics(const Trace *trace);
/* For how long the GPU ran any kernel, copy or fill. Gaps do not count, and work that overlaps counts once.
 */
uint64_t tally_busy_ns(const Trace *trace);
/* {"kernels": ..., "calls": ...}, each mapping a name to its {"count", "total_ns"}. */
json_t *tally_names(const Trace *trace);
/* The events in Chrome's trace format, timed from the first, without process ids. */
json_t *tally_timeline(const Trace *trace);

/* Whether a CUDA function makes the host wait for the GPU. */
bool tally_is_sync(const char *call);
