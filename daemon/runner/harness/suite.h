/* A suite is what one run of a harness covers: one target, with one value of each of the spec's axes. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "schema/formats/formats.h"

/* What a harness reported in one round, under the names that its cases have in this job. */
typedef struct {
    GPtrArray *files;    /* ResultFile */
    GPtrArray *ids;      /* Case, in the files' order */
    GHashTable *by_name; /* a file's ResultCase for each */
} SuiteRun;

typedef struct {
    bool present;    /* the variant has the target */
    char *problem;   /* why its build or its latest run failed; or NULL */
    SuiteRun latest; /* empty once it has been counted */
    int64_t took_ns; /* 0 if it has not run */
} SuiteVariant;

typedef struct {
    Attempt *attempt;
    Case *id; /* named after the target, or else the kind */
    bool has_target;
    size_t reported;        /* the most entries that one of its result files had, selected or not */
    GPtrArray *cases;       /* borrowed; known after the first round */
    GPtrArray *passed_over; /* Case: those that were listed, and that no glob selects */
    GHashTable *own_names;  /* by the name of a case in this job, the harness's name for it */
    SuiteVariant variants[SPEC_MAX_VARIANTS];
} Suite;

/* The job's suites, in an array that owns them. A target that one variant lacks has one, which never runs. */
GPtrArray *suites_plan(Attempt *attempt, GError **error);
/* Takes `id`. The suite is present on every variant. */
Suite *suite_new(Attempt *attempt, Case *id, bool has_target);
void suite_free(Suite *suite);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suite, suite_free)
/* Whether the baseline and a gated variant are still fit to run it. */
bool suite_is_viable(const Suite *suite);
bool suite_runs_on(const Suite *suite, const PlacedVariant *placed);
/* Whether the job's globs ask for all of its cases. */
bool suite_is_selected_whole(const Suite *suite);
/* What the variant's latest run says of a case, or NULL. */
const ResultCase *suite_find(const Suite *suite, guint position, const char *name);
void suite_forget_runs(Suite *suite);
/* With the name that it has, whatever its values are. */
Case *suite_copy_case(const Case *id);
