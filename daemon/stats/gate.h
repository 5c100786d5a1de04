/* Whether a job passes. docs/reports.md has the rule as a table. */
#pragma once

#include "daemon/stats/verdict.h"
#include "schema/case_limits.h"
#include "schema/spec/spec.h"

/* How a wrong answer compares with the baseline's, where that is wrong too. */
typedef enum { ANSWER_UNKNOWN, ANSWER_SAME, ANSWER_OTHER } WrongAnswer;

/* One case on one gated variant. */
typedef struct {
    Parity parity;
    Parity baseline_parity;  /* PARITY_MISSING for a lone variant */
    Parity reference_parity; /* PARITY_MISSING unless a third variant is the reference */
    WrongAnswer answer;
    bool in_doubt;    /* its result differs, but so does the reference's from run to run */
    bool is_replaced; /* the candidate's suite holds the code that it measures */
    bool alone;       /* it is the job's only variant */
    bool accepted;
    bool timed;
    bool unconfirmed;                         /* its gain did not hold on fresh inputs */
    bool undirected;                          /* see gate_is_undirected() */
    bool lacks_figure, baseline_lacks_figure; /* it ran, but gave no value to compare */
    Gate speed;                               /* from its estimate */
    Gate counters;                            /* from gate.max_increase, and whether its trace is whole */
    Gate costs;                               /* from gate.max_ratio */
    bool lacks_cost;                          /* that has a limit there */
    double own_limit;                         /* its max_regression from gate.cases, or 0 */
} GateRow;

/* Shards' tallies are stored in this order, so add to its end. */
typedef enum {
    CAUSE_CHECK,
    CAUSE_PARITY,
    CAUSE_ERROR,
    CAUSE_REGRESSION,
    CAUSE_COUNTER,
    CAUSE_BASELINE_ERROR,
    CAUSE_UNCOUNTED,
    CAUSE_UNSURE,
    CAUSE_UNMEASURED,
    CAUSE_ABSENT,
    CAUSE_UNSTEADY,
    CAUSE_LOST,
    CAUSE_BROKEN,
    CAUSE_KNOWN_WRONG,
    CAUSE_FIXED,
    CAUSE_LET_GO,
    CAUSE_ACCEPTED,
    CAUSE_SPEED_ALONE,
    CAUSE_UNCOMPARED,
    CAUSE_BROKEN_CHECK,
    CAUSE_UNDIRECTED,
    CAUSE_UNCONFIRMED,
    CAUSE_THROTTLED,
    CAUSE_KERNEL,
    CAUSE_KERNEL_UNREAD,
    CAUSE_COST,
    CAUSE_COST_UNSURE,
    CAUSE_COST_UNMEASURED,
    CAUSE_REPLACED,
    CAUSE_OWN_REGRESSION,
    CAUSE_OWN_UNSURE,
    CAUSE_NONE,
} GateCause;

/* The lowest and the highest of some cases' own limits; zeros if there are none. */
typedef struct {
    double lowest, highest;
} LimitRange;

typedef struct {
    size_t causes[CAUSE_NONE + 1];
    size_t evidence;              /* checks, and rows that were compared or timed */
    LimitRange passed, neared;    /* by the rows of CAUSE_OWN_REGRESSION, and of CAUSE_OWN_UNSURE */
    bool matched[SPEC_MAX_GLOBS]; /* for each entry of gate.cases, whether it has a case */
} GateTally;

/* Whether one of the globs names the case or the kernel. */
bool gate_accepts(const GPtrArray *globs, CaseNames names);

/* For a metric that nothing says which way improves, and that was taken to be better lower: whether the
 * estimate would be a regression if it is not. */
bool gate_is_undirected(double max_regression, const Estimate *estimate);

/* What the row alone would make of the job. */
Gate gate_of_row(const Spec *spec, const GateRow *row);

void gate_add_row(GateTally *tally, const Spec *spec, const GateRow *row);
void gate_add_check(GateTally *tally, bool passed, bool failed_on_baseline);
/* Heat slows a card's cores and not its memory, so a ratio that was measured under it is another card's. */
void gate_add_throttled(GateTally *tally, const Spec *spec, size_t rounds);
/* Appends a sentence to `reasons` for each thing that keeps the job from passing, and then for each that a
 * pass does not vouch for. */
Gate gate_of_tally(const GateTally *tally, const Spec *spec, GPtrArray *reasons);

/* A tally as it is stored: each of a job's shards has its share of the gate. */
#define GATE_SHARE(X)                                                                                        \
    X(INTS, causes)                                                                                          \
    X(INT, evidence)                                                                                         \
    X(NUMBER, lowest_passed)                                                                                 \
    X(NUMBER, highest_passed)                                                                                \
    X(NUMBER, lowest_neared)                                                                                 \
    X(NUMBER, highest_neared)                                                                                \
    X(INTS, matched)
DECLARE_RECORD(GateShare, gate_share, GATE_SHARE)

GateShare *gate_share_of(const GateTally *tally);
void gate_add_shard(GateTally *tally, const GateShare *share);
