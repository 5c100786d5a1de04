/* What is known about a case. A case is one case; a result is that case on one variant. */
#pragma once

#include "daemon/runner/job/conduct.h"
#include "daemon/runner/job/parity.h"
#include "daemon/runner/workloads/worker.h"
#include "daemon/stats/gate.h"
#include "daemon/stats/verdict.h"
#include "schema/spec/cases.h"

typedef struct {
    const PlacedVariant *placed;
    bool listed; /* the variant has this case */
    Parity parity;
    char *detail;
    GPtrArray *dispute; /* differences that an unsteady reference may account for, or NULL */
    bool in_doubt;      /* it did account for them */
    WrongAnswer answer; /* if it failed parity, as the baseline did */
    char *untimed;      /* why the workload cannot be timed, or NULL */
    int64_t verify_ns;  /* set-up, one call and clean-up */
    double first_call_ns;

    bool open; /* more rounds are wanted */
    double call_ns;
    GArray *round_ns[TIME_N_METRICS]; /* each round's median, per call; or its mean, by totals */
    GArray *round_mean_ns[TIME_N_METRICS];
    GArray *log_ratios; /* each round's, against the baseline */
    GArray *growths;    /* each round's log ratio of its last blocks to its first */
    GArray *spreads;    /* each round's spread of its blocks' log ratios */
    VariantConduct conduct;
    double resolution;
    Estimate estimate; /* no rounds until there is one */
    char *advice;      /* what would settle it, if it ended unsettled */

    json_t *latest_round; /* as the journal has it */
    struct {
        GArray *log_ratios;
        double resolution;
        Estimate estimate;
    } device; /* device_ns has an interval whichever metric decides */

    json_t *counters;        /* each a number, or a string that says why it or a time has none */
    json_t *names;           /* of kernels and calls, if it was traced */
    json_t *figures, *units; /* a harness's: by name, each round's value or why it has none, and its unit */
} VariantResult;

typedef struct {
    const Attempt *attempt;
    Case *id;
    guint position;
    VariantResult *results;         /* one for each variant */
    const VariantResult *reference; /* whose outcome the others must match; NULL if none can serve */
    json_t *notes;
    CaseConduct conduct;
    json_t *best;          /* with `compare`, once it has been judged: {variant, ties} */
    bool concurrent;       /* the calls use other threads or processes */
    json_t *unsteady;      /* the labels of the baseline's outcome that change from call to call, as a set */
    bool drifts;           /* it has gained such a label since drift_check() */
    bool device_settled;   /* device_ns needs no more rounds */
    double setup_ns;       /* of the latest round */
    char *target;          /* a harness's, or NULL */
    bool shares_runs;      /* the harness runs other cases in the same process */
    bool lacks_direction;  /* nothing says which way the metric improves */
    bool higher_is_better; /* of the metric; `log_ratios` and `estimate` still rise as it gets worse */
} CaseResult;

/* Takes `id`. */
CaseResult *case_result_new(const Attempt *attempt, Case *id);
void case_result_free(CaseResult *case_result);

static inline VariantResult *case_result_baseline(const CaseResult *case_result)
{
    return &case_result->results[case_result->attempt->spec->baseline];
}

/* It ran, and nothing was found wrong with it. */
static inline bool result_is_sound(const VariantResult *result)
{
    return result->parity == PARITY_PASSED || result->parity == PARITY_UNCHECKED;
}

static inline bool result_was_timed(const VariantResult *result)
{
    return result->round_ns[TIME_COMPLETED]->len > 0;
}

/* Whether the gate compares it with the baseline. */
static inline bool result_is_compared(const VariantResult *result)
{
    return variant_is_gated(result->placed) &&
           result->placed->position != result->placed->attempt->spec->baseline;
}

static inline const char *result_why_withdrawn(const VariantResult *result, TimeMetric metric)
{
    return json_get_text(result->counters, time_metric_names[metric]);
}

/* Over its rounds; NaN if it has none, or the metric was withdrawn. */
double result_median_ns(const VariantResult *result, TimeMetric metric);

/* Sets a result's parity. One that is not sound loses its timings. */
void result_set(VariantResult *result, Parity parity, const char *detail);
/* Keeps a reference to the differences, for dispute_settle(). NULL, or none, ends the dispute. */
void result_dispute(VariantResult *result, GPtrArray *differences);
/* Leaves a result unchecked and untimed, and the job incomplete. */
void result_doubt(VariantResult *result, const char *why);
/* Makes an error of the case's own the result's result. Passes any other on, and returns false. */
bool result_absorb(VariantResult *result, const GError *problem, const char *context, GError **error);
/* Makes one of a result's times null, with the first reason given, and drops the comparisons that rest on it.
 */
void case_result_withdraw(CaseResult *case_result, VariantResult *result, TimeMetric metric, const char *why);
/* Withdraws event_ns if a trace has shown work on other streams than the events cover. */
void case_result_check_streams(CaseResult *case_result, VariantResult *result, bool other_streams);
/* A case goes on while a gated result wants rounds. Otherwise this closes the rest, and returns false. */
bool case_result_keep_open(CaseResult *case_result);
/* Adds a remark for the report, once. */
G_GNUC_PRINTF(2, 3) void case_result_note(CaseResult *case_result, const char *format, ...);

/* Where a result's outcome from verifying is kept. */
char *case_result_outcome_path(const CaseResult *case_result, const VariantResult *result);
/* The spec's tolerances, with unsteady labels left out. A NULL `reference_name` means expected values. */
ParityRule case_result_rule(const CaseResult *case_result, const char *reference_name, const char *name);
/* Replaces `*worker` by a new one of the verify pass, unless it can take another case. */
bool case_result_revive_worker(Attempt *attempt, const PlacedVariant *placed, Worker **worker,
                               GError **error);
/* Tells a worker that has just opened the case which inputs to put back before each call. */
void case_result_send_restore(const CaseResult *case_result, Worker *worker);
/* The same, and whether reading the result is timed. */
void case_result_send_conduct(const CaseResult *case_result, Worker *worker);
/* Sets the case up, makes the calls and has their outcome written. Returns the worker's remarks. `took_ns`
 * may be NULL. */
json_t *case_result_call(const CaseResult *case_result, Worker *worker, int64_t calls, const char *path,
                         double *took_ns, GError **error);
/* How long to wait for a step that is known to take `known_ns` elsewhere; 0 if nothing is known. */
int64_t attempt_hang_limit_ns(const Attempt *attempt, int64_t known_ns);

static inline int64_t case_result_hang_limit_ns(const CaseResult *case_result, int64_t known_ns)
{
    return attempt_hang_limit_ns(case_result->attempt, known_ns);
}
