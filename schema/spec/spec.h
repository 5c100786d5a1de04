/* The job spec, as matrixctl, matrixd and matrix-run all read it. */
#pragma once

#include "schema/spec/tolerance.h"
#include "schema/util/json.h"
#include "schema/words.h"

typedef struct Submission Submission;
typedef struct SweepMember SweepMember;

enum {
    SPEC_MAX_CASES = 100000,
    SPEC_MAX_GLOBS = 1000,
    SPEC_MAX_VARIANTS = 64,
    SPEC_MAX_ROUNDS = 10000,
    SPEC_MAX_MEMBERS = 1000,
    SPEC_MAX_SHARDS = 100,
    SPEC_MAX_DATA = 1000
};

/* The ref that stands for the next variant's commit in the previous job. */
#define SPEC_LAST "@last"

typedef enum {
    WORKLOAD_NATIVE,
    WORKLOAD_PYTHON,
    WORKLOAD_COMMAND,
    WORKLOAD_HARNESS,
    WORKLOAD_ASV,
    WORKLOAD_PYTEST,
    WORKLOAD_GOOGLE_BENCHMARK,
    WORKLOAD_NVBENCH,
    WORKLOAD_NONE
} WorkloadKindId;
extern const char *const workload_kind_names[];

typedef struct {
    WorkloadKindId kind;
    const char *text;  /* a command, or the template of a path */
    const char *local; /* of a Python file that travels with the job: where the submitter has it, */
    const char *sent;  /* and its name among the job's files */
    const char *place;
    bool is_whole;            /* a command that is timed as a whole even if it seems to time itself */
    const char *list, *build; /* a harness's commands for its targets, or NULL; `text` runs one */
    const char *choose;       /* prints the kind of a target, where they differ; or NULL */
    GPtrArray *targets;       /* GRegex; none selects all */
} Workload;

/* Whether it is a program that does its own timing, and writes a result file. */
static inline bool workload_is_harness(const Workload *workload)
{
    return workload->kind == WORKLOAD_HARNESS || workload->kind == WORKLOAD_GOOGLE_BENCHMARK ||
           workload->kind == WORKLOAD_NVBENCH;
}

/* Whether it is a suite that was written for another Python tool. */
static inline bool workload_is_python_suite(const Workload *workload)
{
    return workload->kind == WORKLOAD_ASV || workload->kind == WORKLOAD_PYTEST;
}

static inline bool workload_is_python(const Workload *workload)
{
    return workload->kind == WORKLOAD_PYTHON || workload_is_python_suite(workload);
}

/* Whether each run is a whole program of the user's, which nothing of ours is loaded into. */
static inline bool workload_is_program(const Workload *workload)
{
    return workload->kind == WORKLOAD_COMMAND || workload_is_harness(workload);
}

typedef struct {
    const char *text;
    bool is_integer;
} AxisValue;

/* Fields called templates may use the built-in variables, so matrix-run expands them. `place` fields are
 * "FILE:LINE: FIELD", for errors found after parsing. */
typedef struct {
    const char *name;
    const char *entry;  /* its key in `variants`, which is its name unless it comes from `each` */
    const char *source; /* a URL or an absolute path; set together with `ref` */
    const char *ref;
    const char *path; /* absolute */
    bool in_place;
    const char *place;
    bool on_gpu;
    const char *build;
    const char *recipe; /* `build` and a harness's, as one text for the cache's key; or NULL */
    const char *python; /* template; NULL is python3 */
    GStrv launcher;     /* its words, each a template; or NULL */
    json_t *env;        /* names to templates */
    Workload workload;
    AxisValue setting; /* its value of the axis that `compare` names */
    GPtrArray *accept; /* globs of the cases that do not block: the spec's, --accept's and its commits' */
} Variant;

typedef struct {
    const char *name;
    GArray *values; /* AxisValue */
} Axis;

/* Which cases are profiled. */
typedef enum { PROFILE_CHANGED, PROFILE_ALL, PROFILE_NONE } ProfileScope;
static const char *const profile_scope_names[] = { "changed", "all", "false", NULL };

typedef struct {
    const char *name;
    const char *device; /* "cpu", or what picks a GPU */
    const char *device_place;
    json_t *vars;
    const char *directory; /* of the spec, on the submitter's side */
    GPtrArray *files;      /* relative to `directory` */
    const char *files_place;
    GPtrArray *data; /* absolute paths on the daemon's host */
    const char *data_place;
    GPtrArray *suite;        /* the paths that all variants take from the candidate, */
    const char *suite_place; /* if the spec lists them; otherwise this is NULL */
    /* In a job of a bisection or a backfill, the `path` of the variant that was moved to a commit; or NULL.
     */
    const char *bisected_tree;
    GPtrArray *variants;
    guint baseline, reference; /* positions in `variants` */
    const char *check;
    bool diff; /* the variants get MATRIX_DIFF */
    GPtrArray *axes;
    GPtrArray *cases; /* globs; none selects all */
    int64_t priority;
    int64_t timeout_ns;
    struct {
        Tolerance rtol, atol;
        bool output;
        bool files;
        bool time_reference;
        int64_t status; /* that a command is meant to exit with */
    } parity;
    struct {
        TimeMetric metric;
        const char *figure; /* a harness's metric, which takes the place of completed_ns; otherwise NULL */
        const char *better; /* "lower" or "higher"; NULL leaves it to the result file */
        double threshold;
        int64_t budget_ns;
        int64_t min_rounds, max_rounds;
        int64_t case_timeout_ns; /* 0 chooses a limit for each case */
        int64_t block_ns;        /* the shortest block; 0 leaves it to the clock's resolution */
        int64_t seed;            /* negative draws one */
        bool trace, flush_l2;
        ProfileScope profile;
        bool default_stream;     /* calls run on CUDA's default stream, and not on one of the worker's */
        const char *trace_range; /* or NULL */
    } measure;
    struct {
        double max_regression;
        json_t *max_increase;        /* counters to numbers */
        json_t *max_kernel_increase; /* the rest of that key: kernels' figures to numbers */
        json_t *max_ratio;           /* metrics to numbers */
        GPtrArray *cases;            /* CaseLimits */
        bool is_partial; /* the submission leaves cases out, so some of those may rightly match none */
        bool unsure_passes, lost_passes;
        bool require_complete;
    } gate;
    struct {
        const char *cron, *timezone, *notify; /* `cron` is NULL if there is no schedule */
        bool bisect, always;
    } schedule;
    json_t *sweep;       /* each variable's values; empty in a sweep's members, as in any other job */
    const char *compare; /* the axis whose values are the variants, or NULL */
    const char *executor, *executor_place; /* NULL for this host */
    int64_t shards;
    const char *report_columns; /* the axis whose values a report puts side by side, or NULL */
    GPtrArray *report_metrics;  /* of const char: what a report shows besides the time */
    GStringChunk *strings;
} Spec;

Spec *spec_load(const Submission *submission, GError **error);
void spec_free(Spec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spec, spec_free)

static inline bool spec_is_harness(const Spec *spec)
{
    return workload_is_harness(&((const Variant *)spec->variants->pdata[0])->workload);
}

/* The spec with its defaults filled in and its variables replaced. */
json_t *spec_describe(const Spec *spec);
/* The part of that which a report is read against: parity, measure, gate and report. */
json_t *spec_settings(const Spec *spec);
/* "baseline", "reference" or "candidate". */
const char *spec_role(const Spec *spec, guint position);
/* The spec's variables, and each built-in variable standing for itself. */
json_t *spec_symbolic_variables(const Spec *spec);
bool spec_source_is_url(const char *source);

/* A SweepMember for each combination of a sweep's values, with no pins yet. */
GPtrArray *spec_sweep_members(const Spec *spec);
/* The submission of an entry of a sweep's `members`. */
Submission *spec_member_submission(const Submission *submission, const SweepMember *member);
