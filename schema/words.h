/* The fixed vocabularies of reports and of the database. Each table of names ends with NULL. */
#pragma once

#include "schema/util/base.h"

typedef enum {
    JOB_QUEUED,
    JOB_BUILDING,
    JOB_WAITING,
    JOB_MEASURING,
    JOB_DONE,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_N_STATES,
} JobState;
extern const char *const job_state_names[];

static inline bool job_state_is_final(JobState state)
{
    return state >= JOB_DONE;
}

/* From best to worst. */
typedef enum { GATE_PASS, GATE_INCOMPLETE, GATE_FAIL } Gate;
extern const char *const gate_names[];

typedef enum {
    PARITY_MISSING,
    PARITY_PASSED,
    PARITY_FAILED,
    PARITY_ERROR,
    PARITY_UNCHECKED,
    PARITY_SKIPPED,
} Parity;
extern const char *const parity_names[];
/* Whether the case did not run on that side. */
bool parity_is_absent(Parity parity);

typedef enum { VERDICT_UNSURE, VERDICT_FASTER, VERDICT_SLOWER, VERDICT_SAME } Verdict;
extern const char *const verdict_names[];

/* The metrics of the timing pass. Workers report those before TIME_DEVICE, in this order; that one is read
 * from their traces. */
typedef enum { TIME_COMPLETED, TIME_HOST, TIME_EVENT, TIME_DEVICE, TIME_N_METRICS } TimeMetric;
extern const char *const time_metric_names[];

/* Those of the trace pass, and of the allocation pass. */
extern const char *const trace_metric_names[], *const pool_metric_names[], *const heap_metric_names[];

/* "ns", "bytes" or "count", from the end of the name. */
const char *metric_unit(const char *metric);

/* What the names of a bisection's jobs start with. They are no part of history, unless they are asked for by
 * name. */
#define BISECT_PREFIX "bisect "
/* Whether the glob matches the name, or what it extends: a sweep stands for its members, and a benchmark for
 * its cases. */
bool name_is_selected(const char *glob, const char *name);
