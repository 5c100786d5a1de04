/* What a result has shown of the costs that a warm time hides. */
#pragma once

#include "schema/metrics.h"

/* In the order of COST_METRICS. */
typedef enum { COST_FIRST_CALL, COST_CPU, COST_PEAK_RSS, COST_HELD, N_COSTS } Cost;

typedef struct {
    uint32_t pair; /* the round, or the pair of fresh processes: samples with one number are compared */
    double value;
    double own_ns; /* of a first call, without what other processes took; NaN if that is not known */
} CostSample;

typedef struct {
    GArray *samples[N_COSTS];
    bool awaits_limit; /* its time is settled, and its rounds go on only for gate.max_ratio */
    bool has_children; /* processes that last from call to call */
    bool has_helpers;  /* other threads or children that work for it, if only now and then */
    double leak_bytes; /* of each call; 0 unless one was found */

    /* These only raise suspicions. */
    double verify_peak_bytes; /* by how much verifying raised the process's resident memory */
    double warm_up_excess_ns; /* the most by which a warm-up took over twice as long as warm calls would */
    double later_peak_bytes;  /* by how much the first round's calls raised the peak of its warm-up */
    double surveyed_bytes;    /* what its worker held as the survey's plain calls began; 0 at other times */
    double growth_bytes;      /* from then to the end of that round */
    guint growing_rounds;     /* in which its blocks added to that */
} VariantCosts;

static inline const Metric *cost_metric(Cost cost)
{
    return &metric_table[COST_METRICS.first + cost];
}
