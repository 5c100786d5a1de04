/* A suite is what one run of a harness covers: one target, with one value of each of the spec's axes. */
#pragma once

#include "daemon/runner/job/case_result.h"

typedef struct {
    bool present;     /* the variant has the target */
    char *problem;    /* why its build or its latest run failed; or NULL */
    json_t *readings; /* of its latest run, until they are counted */
    int64_t took_ns;  /* likewise; 0 if it has not run */
} SuiteVariant;

typedef struct {
    Attempt *attempt;
    Case *id; /* named after the target, or `harness` */
    bool has_target;
    size_t reported;         /* the most entries that one of its result files had, selected or not */
    GPtrArray *case_results; /* borrowed; known after the first round */
    SuiteVariant variants[SPEC_MAX_VARIANTS];
} Suite;

/* The job's suites, in an array that owns them. A target that one variant lacks has one, which never runs. */
GPtrArray *suites_plan(Attempt *attempt, GError **error);
/* Whether the baseline and a gated variant are still fit to run it. */
bool suite_is_viable(const Suite *suite);
bool suite_runs_on(const Suite *suite, const PlacedVariant *placed);
