/* Verdicts on two jobs that did not run side by side. docs/importing.md explains the rule. */
#pragma once

#include "daemon/stats/verdict.h"

typedef struct {
    double log_ratio; /* rises as it gets worse */
    double noise[2];  /* each job's relative standard deviation; NaN if it is not known */
    bool is_constant; /* it is no time, and was the same wherever it was seen */
} Unpaired;

/* How far cases move from one job to the other for no reason. */
typedef struct {
    double drift; /* a standard deviation of log ratios */
    double share; /* of a case's own noise, that which carries over into its value */
} Wander;

Wander unpaired_wander(const Unpaired *pairs, size_t count);
Estimate unpaired_estimate(const VerdictRule *rule, const Unpaired *pair, Wander wander);
