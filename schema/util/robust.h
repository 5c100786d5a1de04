/* Summaries that a few wild samples do not move. None changes its input; all give NaN for no samples. */
#pragma once

#include <stddef.h>

typedef struct {
    double mean;
    double standard_error; /* NaN for one sample */
    double df;
} TrimmedMean;

/* A newly allocated copy. */
double *robust_sorted(const double *values, size_t count);
double robust_median(const double *values, size_t count);
/* The median absolute deviation, scaled to equal the standard deviation of normal noise. */
double robust_spread(const double *values, size_t count);
/* Drops a fifth of the samples at each end. */
TrimmedMean robust_trimmed_mean(const double *values, size_t count);
/* The `df` that so many values would give. */
double robust_trimmed_df(size_t count);
