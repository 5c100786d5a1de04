#include "daemon/stats/shape.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>

#include "schema/util/robust.h"

enum { ENOUGH = 12 };
/* Smaller patterns are everywhere, and not worth a remark. */
static const double notable = 0.1;

static double spread(const double *sorted, size_t count)
{
    return sorted[count - 1 - count / 4] - sorted[count / 4];
}

double shape_two_humps(const double *logs, size_t count)
{
    if (count < ENOUGH)
        return 0;
    g_autofree double *sorted = robust_sorted(logs, count);
    for (size_t split = count / 4; split <= count - count / 4; split++) {
        double gap = sorted[split] - sorted[split - 1];
        if (gap > notable && gap > 3 * fmax(spread(sorted, split), spread(sorted + split, count - split)))
            return exp(robust_median(sorted + split, count - split) - robust_median(sorted, split));
    }
    return 0;
}

double shape_drift(const double *logs, size_t count)
{
    if (count < ENOUGH)
        return 0;
    /* Mann and Kendall's statistic, against its standard deviation when there is no trend. */
    double rises = 0, n = (double)count;
    for (size_t i = 0; i < count; i++)
        for (size_t j = i + 1; j < count; j++)
            rises += (logs[j] > logs[i]) - (logs[j] < logs[i]);
    size_t third = count / 3;
    double change = robust_median(logs + count - third, third) - robust_median(logs, third);
    bool steady = fabs(rises) > fmax(3.5 * sqrt(n * (n - 1) * (2 * n + 5) / 18), 0.3 * n * (n - 1));
    return steady && fabs(change) > notable ? exp(change) : 0;
}

double shape_offset(const double *logs, size_t count)
{
    TrimmedMean mean = robust_trimmed_mean(logs, count);
    return count >= ENOUGH / 2 && fabs(mean.mean) > notable + 4 * mean.standard_error ? exp(mean.mean) : 0;
}
