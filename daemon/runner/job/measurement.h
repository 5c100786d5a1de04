/* The measure stage's work: the cases, and what it has learnt of each variant, whatever the case. */
#pragma once

#include "daemon/runner/job/attempt.h"
#include "daemon/runner/job/coverage.h"
#include "daemon/stats/gate.h"

typedef struct SelfCheck SelfCheck;

typedef struct {
    CoverageLog *coverage;
    GPtrArray *unmeasured;       /* Pair: by metric, why a result that has no reason of its own lacks it */
    char *cupti;                 /* the version and path that its traces name, or NULL */
    const SelfCheck *self_check; /* or NULL */
} VariantFacts;

typedef struct {
    Attempt *attempt;
    GPtrArray *cases;        /* CaseResult, in the order of the report */
    GPtrArray *unmatched;    /* the globs that no case of this shard of a harness matches; or NULL */
    GHashTable *self_checks; /* owns the outcomes, by what was checked; or NULL */
    GPtrArray *traced_names; /* owns those of the results, which a harness's cases share */
    Journal *timeline, *artifacts;
    int64_t load_deadline_ns; /* for the workers of a pass that the job can do without; otherwise 0 */
    GateTally tally; /* so far: what the builds' CUDA code makes of the gate, and which limits have cases */
    VariantFacts variants[SPEC_MAX_VARIANTS];
} Measurement;

Measurement *measurement_new(Attempt *attempt);
void measurement_free(Measurement *measurement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Measurement, measurement_free)

/* One of the job folder's files of JSON lines, emptied. */
Journal *measurement_open_file(const Measurement *measurement, const char *name, GError **error);
/* Keeps a file, which `--artifacts` saves under that relative path. */
void measurement_add_artifact(const Measurement *measurement, const char *path, const char *text);

/* Journals what each workload could cover, and did not. */
void measurement_record_coverage(const Measurement *measurement);
