/* The trace files that a variant's processes write. */
#pragma once

#include "daemon/gpu/trace.h"
#include "daemon/runner/job/case_result.h"
#include "daemon/runner/workloads/launch.h"

/* For a process that traces from its start. */
extern const Purpose for_tracing;

/* Gives the variant an empty folder, for a new process, and returns its path. */
char *traces_reset(const PlacedVariant *placed, GError **error);
/* Reads and empties the files, and records which CUPTI wrote them. */
Trace *traces_collect(Measurement *measurement, const PlacedVariant *placed);
/* Withdraws event_ns if the trace shows work on other streams than the events cover. */
void traces_check_streams(const Trace *trace, CaseResult *case_result, VariantResult *result);
