#include "schema/util/robust.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double *robust_sorted(const double *values, size_t count)
{
    double *copy = g_memdup2(values, count * sizeof *values);
    qsort(copy, count, sizeof *copy, compare);
    return copy;
}

double robust_median(const double *values, size_t count)
{
    if (count == 0)
        return NAN;
    g_autofree double *sorted = robust_sorted(values, count);
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

double robust_spread(const double *values, size_t count)
{
    double median = robust_median(values, count);
    g_autofree double *distances = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        distances[i] = fabs(values[i] - median);
    return 1.4826 * robust_median(distances, count);
}

/* The standard error comes from the winsorised sum of squares, with h - 1 degrees of freedom for the h
 * samples kept: Tukey and McLaughlin, Sankhyā A 25 (1963). */
static size_t trimmed_from_each_end(size_t count)
{
    return count / 5;
}

double robust_trimmed_df(size_t count)
{
    return (double)(count - 2 * trimmed_from_each_end(count)) - 1;
}

TrimmedMean robust_trimmed_mean(const double *values, size_t count)
{
    if (count == 0)
        return (TrimmedMean){ NAN, NAN, 0 };
    g_autofree double *sorted = robust_sorted(values, count);
    size_t cut = trimmed_from_each_end(count);
    double kept = (double)(count - 2 * cut), low = sorted[cut], high = sorted[count - 1 - cut];
    double sum = 0, squares = 0;
    for (size_t i = cut; i < count - cut; i++)
        sum += sorted[i];
    double winsorised_mean = (sum + (double)cut * (low + high)) / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += pow(CLAMP(sorted[i], low, high) - winsorised_mean, 2);
    return (TrimmedMean){ sum / kept, kept > 1 ? sqrt(squares / (kept * (kept - 1))) : NAN, kept - 1 };
}
