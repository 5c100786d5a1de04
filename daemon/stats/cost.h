/* Verdicts on what a warm time hides, and on leaks. docs/costs.md explains the rules. */
#pragma once

#include "daemon/stats/verdict.h"

typedef struct {
    VerdictRule verdict; /* its `max_regression` is infinite unless gate.max_ratio has a limit */
    double floor;        /* a smaller difference is no change, whatever its ratio */
    double resolution;   /* in the same unit */
    bool is_steady;      /* processes differ by less than the floor, so one pair can show that they agree */
} CostRule;

/* `log_ratios` has a number for each pair, and at least one. The two values are the variants' medians. */
Estimate cost_estimate(const CostRule *rule, const double *log_ratios, size_t pairs, double baseline,
                       double value);

/* What a process held after so many calls. */
typedef struct {
    double calls, resident_bytes;
} Holding;

/* The latest stretches between holdings that show a leak. Each should add about a quarter to the calls. */
enum { LEAK_STRETCHES = 5 };

/* The growth over those, or NaN if there are too few. */
double leak_growth_bytes(const Holding *holdings, size_t count);
/* What each call adds, if memory has grown in all of them and shows no sign of stopping; or 0. */
double leak_bytes_per_call(const Holding *holdings, size_t count);
