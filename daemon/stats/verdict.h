/* From rounds to a verdict, and when to stop. docs/method.md explains the rule. */
#pragma once

#include "schema/report.h"

/* Without a limit in the spec, a case gets more than the usual rounds only if they should settle it. */
enum { VERDICT_USUAL_ROUNDS = 96, VERDICT_MOST_ROUNDS = 768 };

typedef struct {
    double threshold;      /* a smaller change is no change */
    double max_regression; /* a ratio */
    size_t min_rounds, max_rounds;
    size_t comparisons; /* in the whole job; the gate's interval is widened for them */
} VerdictRule;

typedef struct {
    size_t rounds;
    double ratio, low, high; /* the bounds are NaN after one round */
    Verdict verdict;
    Gate gate;           /* what this comparison alone would make of the job */
    bool has_stragglers; /* the interval is within the gate's limit, but the untrimmed mean is not */
    bool settled;        /* more rounds are not needed */
    bool is_plain;       /* it may be settled between looks: it is `same`, or every round failed the gate */
} Estimate;

/* The rounds so far, and the most that there is time for. */
typedef struct {
    size_t played, for_verdict, for_gate;
} Reach;

/* Whether the rounds so far are to be judged. Looking only now and then is what bounds the error rate. */
bool verdict_is_look(const VerdictRule *rule, size_t rounds);

/* Whether the rounds so far are to be judged only for what cannot raise a false alarm: see below. */
bool verdict_is_glance(const VerdictRule *rule, size_t rounds);

/* Of two numbers of any sign: positive if the value is the higher, and past any limit for a change from zero
 * or across it. */
double verdict_log_ratio(double value, double baseline);

/* `log_ratios` has one number for each round. `resolution` is a clock tick as a fraction of a block. `last`
 * says that no more rounds will come. */
Estimate verdict_estimate(const VerdictRule *rule, const double *log_ratios, size_t rounds, double resolution,
                          bool last);

/* Whether a settled estimate may end its case at a glance, given the one from the latest look. */
bool verdict_may_end_early(const Estimate *at_look, const Estimate *estimate);

/* After `rounds` rounds, of which another would take `round_ns`. */
Reach verdict_reach(size_t rounds, double spent_ns, double round_ns, double budget_ns);
/* Of an estimate that a look has not settled: whether so many rounds may settle its verdict or its gate. */
bool verdict_is_in_reach(const VerdictRule *rule, const Estimate *estimate, Reach reach);

/* Whether it is `slower` or `faster`. */
bool verdict_is_change(const Estimate *estimate);
/* What would settle the verdict or the gate, and which; NULL if neither is open. */
char *verdict_advise(const VerdictRule *rule, const Estimate *estimate);
/* Sets the row's verdict and interval. With `inverted`, the estimate was made of a figure that is better
 * higher. */
void verdict_fill_row(ReportRow *row, const Estimate *estimate, bool inverted);
void verdict_fill_reading(Reading *reading, const Estimate *estimate);
