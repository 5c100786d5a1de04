/* A suite is what one run of a harness covers: one target, with one value of each of the spec's axes. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "schema/formats/formats.h"

/* What one run of a harness reported, under the names that its cases have in this job. */
typedef struct {
    ResultFile *file;
    GPtrArray *ids;      /* Case, in the file's order */
    GHashTable *by_name; /* the file's ResultCase for each */
} SuiteRun;

typedef struct {
    bool present;    /* the variant has the target */
    char *problem;   /* why its build or its latest run failed; or NULL */
    SuiteRun latest; /* empty once it has been counted */
    int64_t took_ns; /* 0 if it has not run */
} SuiteVariant;

typedef struct {
    Attempt *attempt;
    Case *id; /* named after the target, or `harness` */
    bool has_target;
    size_t reported;  /* the most entries that one of its result files had, selected or not */
    GPtrArray *cases; /* borrowed; known after the first round */
    SuiteVariant variants[SPEC_MAX_VARIANTS];
} Suite;

/* The job's suites, in an array that owns them. A target that one variant lacks has one, which never runs. */
GPtrArray *suites_plan(Attempt *attempt, GError **error);
/* Whether the baseline and a gated variant are still fit to run it. */
bool suite_is_viable(const Suite *suite);
bool suite_runs_on(const Suite *suite, const PlacedVariant *placed);
/* What the variant's latest run says of a case, or NULL. */
const ResultCase *suite_find(const Suite *suite, guint position, const char *name);
void suite_forget_runs(Suite *suite);
