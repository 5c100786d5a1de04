/* A pass counts what a warm call does, after the rounds and in processes that are never timed. The workload
 * has already run without its instruments, so its failure costs only its own metrics.
 *
 * Each pass is a folder here, and a line in list.c. Verifying and timing, which every job has, are not among
 * them: measure.c calls those by name. */
#pragma once

#include "daemon/runner/watch/watch.h"
#include "daemon/runner/workloads/request.h"

typedef struct Pass Pass;

/* One pass at work on one variant. */
typedef struct {
    const Pass *pass;
    Measurement *measurement;
    const PlacedVariant *placed;
    Watch *watch;
    Worker *worker;        /* probe_count() starts it, and it serves case after case */
    GError *start_problem; /* why it did not start, after which none is tried */
} Probe;

struct Pass {
    const char *doing; /* the words before a variant's name, in the job's progress */
    const Metric *metrics;
    size_t n_metrics;
    const Purpose *purpose; /* of its processes, which has its `instrument` */

    /* Why it does not expect to measure the metric on that variant, or NULL. It runs where it expects any. */
    const char *(*why_not)(const PlacedVariant *placed, const Metric *metric);
    const char *why_absent; /* for a metric that it expected, and has set on no counter */

    /* Called for each result that was timed, to set its counters. It may pass some over. */
    bool (*collect)(Probe *probe, CaseResult *case_result, VariantResult *result, GError **error);
    /* The same for a harness, which has just run those cases in one instrumented process, under that name. A
     * run that failed has no cases, but may have left facts of the variant. It may be NULL. */
    void (*collect_run)(const Probe *probe, const GPtrArray *cases, const char *name);
};

/* In the order that they run. They end with NULL. */
extern const Pass *const passes[];

bool pass_runs_on(const Pass *pass, const PlacedVariant *placed);
/* Gives the problem as the reason for each metric that the pass expected of the result. */
void pass_explain_failure(const Pass *pass, VariantResult *result, const GError *problem);

/* Runs every pass on a worker's cases. Returns whether any ran. */
bool passes_run(Measurement *measurement, Watch *watch);
/* Adds to the variant's `unmeasured` the reasons for all their metrics. */
void passes_list_unmeasured(const PlacedVariant *placed, GPtrArray *unmeasured);
