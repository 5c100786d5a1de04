/* What is known about a case. A trial is one case; a leg is that case on one side. */
#pragma once

#include "daemon/runner/job/conduct.h"
#include "daemon/runner/job/parity.h"
#include "daemon/runner/workloads/worker.h"
#include "daemon/stats/gate.h"
#include "daemon/stats/verdict.h"
#include "schema/spec/cases.h"

typedef struct {
    const Side *side;
    bool listed; /* the side has this case */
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
    LegConduct conduct;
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
} Leg;

typedef struct {
    const Run *run;
    Case *id;
    guint position;
    Leg *legs;            /* one for each side */
    const Leg *reference; /* whose outcome the others must match; NULL if none can serve */
    json_t *notes;
    TrialConduct conduct;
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
} Trial;

/* Takes `id`. */
Trial *trial_new(const Run *run, Case *id);
void trial_free(Trial *trial);

static inline Leg *trial_baseline(const Trial *trial)
{
    return &trial->legs[trial->run->spec->baseline];
}

/* It ran, and nothing was found wrong with it. */
static inline bool leg_is_sound(const Leg *leg)
{
    return leg->parity == PARITY_PASSED || leg->parity == PARITY_UNCHECKED;
}

static inline bool leg_was_timed(const Leg *leg)
{
    return leg->round_ns[TIME_COMPLETED]->len > 0;
}

/* Whether the gate compares it with the baseline. */
static inline bool leg_is_compared(const Leg *leg)
{
    return side_is_gated(leg->side) && leg->side->position != leg->side->run->spec->baseline;
}

static inline const char *leg_why_withdrawn(const Leg *leg, TimeMetric metric)
{
    return json_get_text(leg->counters, time_metric_names[metric]);
}

/* Over its rounds; NaN if it has none, or the metric was withdrawn. */
double leg_median_ns(const Leg *leg, TimeMetric metric);

/* Sets a leg's parity. One that is not sound loses its timings. */
void leg_set(Leg *leg, Parity parity, const char *detail);
/* Keeps a reference to the differences, for dispute_settle(). NULL, or none, ends the dispute. */
void leg_dispute(Leg *leg, GPtrArray *differences);
/* Leaves a leg unchecked and untimed, and the job incomplete. */
void leg_doubt(Leg *leg, const char *why);
/* Makes an error of the case's own the leg's result. Passes any other on, and returns false. */
bool leg_absorb(Leg *leg, const GError *problem, const char *context, GError **error);
/* Makes one of a leg's times null, with the first reason given, and drops the comparisons that rest on it. */
void trial_withdraw(Trial *trial, Leg *leg, TimeMetric metric, const char *why);
/* Withdraws event_ns if a trace has shown work on other streams than the events cover. */
void trial_check_streams(Trial *trial, Leg *leg, bool other_streams);
/* A trial goes on while a gated leg wants rounds. Otherwise this closes the rest, and returns false. */
bool trial_keep_open(Trial *trial);
/* Adds a remark for the report, once. */
G_GNUC_PRINTF(2, 3) void trial_note(Trial *trial, const char *format, ...);

/* Where a leg's outcome from verifying is kept. */
char *trial_outcome_path(const Trial *trial, const Leg *leg);
/* The spec's tolerances, with unsteady labels left out. A NULL `reference_name` means expected values. */
ParityRule trial_rule(const Trial *trial, const char *reference_name, const char *name);
/* Replaces `*worker` by a new one of the verify pass, unless it can take another case. */
bool trial_revive_worker(Run *run, const Side *side, Worker **worker, GError **error);
/* Tells a worker that has just opened the case which inputs to put back before each call. */
void trial_send_restore(const Trial *trial, Worker *worker);
/* The same, and whether reading the result is timed. */
void trial_send_conduct(const Trial *trial, Worker *worker);
/* Sets the case up, makes the calls and has their outcome written. Returns the worker's remarks. `took_ns`
 * may be NULL. */
json_t *trial_call(const Trial *trial, Worker *worker, int64_t calls, const char *path, double *took_ns,
                   GError **error);
/* How long to wait for a step that is known to take `known_ns` elsewhere; 0 if nothing is known. */
int64_t run_hang_limit_ns(const Run *run, int64_t known_ns);

static inline int64_t trial_hang_limit_ns(const Trial *trial, int64_t known_ns)
{
    return run_hang_limit_ns(trial->run, known_ns);
}
