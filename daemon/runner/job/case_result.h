/* What is known about a case. A result is the case on one variant. */
#pragma once

#include "daemon/runner/job/conduct.h"
#include "daemon/runner/job/cost_samples.h"
#include "daemon/runner/job/figures.h"
#include "daemon/runner/job/measurement.h"
#include "daemon/runner/job/parity.h"
#include "daemon/stats/gate.h"
#include "daemon/stats/verdict.h"
#include "schema/report.h"
#include "schema/spec/cases.h"

/* Errors of this domain end one case; any other ends the job. */
#define CASE_ERROR g_quark_from_static_string("matrix-case-error")
typedef enum { CASE_BROKE, CASE_SKIPPED, CASE_MISSING } CaseErrorCode;

/* One of a harness's figures, over the rounds. */
typedef struct {
    Figure first;
    GArray *values; /* of the rounds that gave one */
} FigureRounds;

/* How a case's own number is taken: once in a process that other cases share, in one of its own, or several
 * times in a round. */
typedef enum { TAKEN_SHARED, TAKEN_ALONE, TAKEN_OFTEN } Taking;

/* Of a case that gives a number of its own, in place of being timed. Its results have one figure each. */
typedef struct {
    const char *metric, *unit; /* NULL for any other case */
    Taking taking;
} Tracking;

/* Each GArray is of doubles. */
typedef struct {
    const PlacedVariant *placed;
    bool listed; /* the variant has this case */
    CodeDigests code;
    Parity parity;
    char *detail;
    GPtrArray *dispute;   /* differences that an unsteady reference may account for, or NULL */
    bool in_doubt;        /* it did account for them */
    bool is_replaced;     /* it is in doubt rather because the suite holds what it measures */
    WrongAnswer answer;   /* if it failed parity, as the baseline did */
    const char *finding;  /* a mismatch that its worker found, put alike on every variant; or NULL */
    char *untimed;        /* why the workload cannot be timed, or NULL */
    bool declines_timing; /* the workload passes timed=False */
    int64_t verify_ns;    /* set-up, one call and clean-up */
    double first_call_ns; /* as it was verified, and so after other cases */

    bool open; /* more rounds are wanted */
    double call_ns;
    double reset_ns; /* the least that a call has been seen to take beyond its timed part; 0 until one has */
    GArray *round_ns[TIME_N_METRICS]; /* each round's median, per call; or its mean, by totals */
    GArray *round_mean_ns[TIME_N_METRICS];
    const char *withdrawn[TIME_N_METRICS]; /* why a time is not to be believed, or NULL */
    GArray *log_ratios;                    /* each round's, against the baseline */
    GArray *growths;                       /* each round's log ratio of its last blocks to its first */
    GArray *spreads;                       /* each round's spread of its blocks' log ratios */
    VariantConduct conduct;
    double resolution;
    Estimate estimate; /* no rounds until there is one */
    char *advice;      /* what would settle it, if it ended unsettled */

    struct {
        int64_t calls;                     /* in a block */
        GArray *blocks_ns[TIME_N_METRICS]; /* per call */
    } latest_round;
    struct {
        GArray *log_ratios;
        double resolution;
        Estimate estimate;
    } device; /* device_ns has an interval whichever metric decides */
    VariantCosts costs;

    GPtrArray *counters;      /* figures, from the passes */
    const TracedNames *names; /* of kernels and calls, if it was traced */
    GPtrArray *figures;       /* a harness's FigureRounds */
    GPtrArray *kernel_rounds; /* what kernel_times_add() keeps of each traced round */
    GPtrArray *causes;
    RowProfile *profile; /* or NULL */
} VariantResult;

typedef struct {
    Measurement *measurement;
    const Attempt *attempt;
    Case *id;
    guint position;
    VariantResult *results;         /* one for each variant */
    const VariantResult *reference; /* whose outcome the others must match; NULL if none can serve */
    GPtrArray *notes;
    CaseConduct conduct;
    Tracking tracking;
    BestVariant *best;     /* with `compare`, once it has been judged */
    bool concurrent;       /* the calls use other threads or processes */
    GHashTable *unsteady;  /* the labels of the baseline's outcome that change from call to call, as a set */
    bool drifts;           /* it has gained such a label since drift_check() */
    bool device_settled;   /* device_ns needs no more rounds */
    guint rounds_led;      /* in which it came first, and could have its first call measured */
    double setup_ns;       /* of the latest round */
    char *target;          /* a harness's, or NULL */
    CaseLimits *limits;    /* its own, from gate.cases; or NULL */
    bool shares_runs;      /* the harness runs other cases in the same process */
    bool lacks_direction;  /* nothing says which way the metric improves */
    bool higher_is_better; /* of the metric; `log_ratios` and `estimate` still rise as it gets worse */
} CaseResult;

#define EACH_RESULT(result, case_result)                                                                     \
    for (VariantResult *result = (case_result)->results;                                                     \
         result < (case_result)->results + (case_result)->attempt->variants->len; result++)

static inline const double *doubles(const GArray *array)
{
    return (const double *)(void *)array->data;
}

/* Whether a problem, which may be NULL, ends the job. If so, it is passed on. */
bool problem_ends_job(const GError *problem, GError **error);

/* Adds a case to the measurement, which owns it. Takes `id`. `target` is a harness's, or NULL. */
CaseResult *case_result_new(Measurement *measurement, Case *id, const char *target);

static inline CaseNames case_result_names(const CaseResult *case_result)
{
    return (CaseNames){ case_result->id->name, case_result->id->benchmark, case_result->target };
}

static inline double case_result_max_regression(const CaseResult *case_result)
{
    return limits_regression(case_result->limits, case_result->attempt->spec->gate.max_regression);
}

static inline VariantResult *case_result_baseline(const CaseResult *case_result)
{
    return &case_result->results[case_result->attempt->spec->baseline];
}

/* It ran, and nothing was found wrong with it. */
static inline bool result_is_sound(const VariantResult *result)
{
    return parity_is_sound(result->parity);
}

static inline bool result_is_untimed(const VariantResult *result)
{
    return result->untimed || result->declines_timing;
}

static inline bool result_is_timeable(const VariantResult *result)
{
    return result_is_sound(result) && !result_is_untimed(result);
}

static inline bool result_was_timed(const VariantResult *result)
{
    return result->round_ns[TIME_COMPLETED]->len > 0;
}

/* What each call takes of the job's time. */
static inline double result_cycle_ns(const VariantResult *result)
{
    return result->call_ns + result->reset_ns;
}

/* Those in which it was timed, or gave its own number. */
guint result_rounds(const CaseResult *case_result, const VariantResult *result);

/* Whether the gate compares it with the baseline. */
static inline bool result_is_compared(const VariantResult *result)
{
    return result->placed->gated && result->placed->position != result->placed->attempt->spec->baseline;
}

/* Over its rounds; NaN if it has none, or the metric was withdrawn. */
double result_median_ns(const VariantResult *result, TimeMetric metric);

/* Sets a result's parity. One that is not sound loses its timings. */
void result_set(VariantResult *result, Parity parity, const char *detail);
/* Keeps a reference to the differences, for dispute_settle(). NULL, or none, ends the dispute. */
void result_dispute(VariantResult *result, GPtrArray *differences);
/* Leaves a result unchecked and untimed, and the job incomplete. */
void result_doubt(VariantResult *result, const char *why);
/* Ends the result with an error of the case's own. Passes any other on, and returns false. */
bool result_absorb(VariantResult *result, const GError *problem, const char *context, GError **error);
/* Makes a time null, with the first reason given, and drops the comparisons that rest on it. */
void case_result_withdraw(CaseResult *case_result, VariantResult *result, TimeMetric metric, const char *why);
/* Whether a gated result wants rounds. */
bool case_result_is_wanted(const CaseResult *case_result);
/* A case goes on while it is wanted, and its baseline open. Otherwise this closes it, and returns false. */
bool case_result_keep_open(CaseResult *case_result);
/* Adds a remark for the report, once. */
G_GNUC_PRINTF(2, 3) void case_result_note(CaseResult *case_result, const char *format, ...);

/* The longest that verifying took on any variant. */
int64_t case_result_verify_ns(const CaseResult *case_result);
/* Where a result's outcome from verifying is kept. */
char *case_result_outcome_path(const CaseResult *case_result, const VariantResult *result);
/* The spec's tolerances, with unsteady labels left out. A NULL `reference_name` means expected values. */
ParityRule case_result_rule(const CaseResult *case_result, const char *reference_name, const char *name);

/* How long to wait for a step that is known to take `known_ns` elsewhere; 0 if nothing is known. */
int64_t attempt_hang_limit_ns(const Attempt *attempt, int64_t known_ns);

static inline int64_t case_result_hang_limit_ns(const CaseResult *case_result, int64_t known_ns)
{
    return attempt_hang_limit_ns(case_result->attempt, known_ns);
}
