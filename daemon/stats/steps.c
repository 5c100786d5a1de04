/* Windows of several widths propose boundaries generously. Then the weakest are dropped, and the rest moved
 * to where they fit best, until each that is left separates its two segments beyond doubt. Every judgement
 * looks at most REACH values to either side, so the noise is the neighbourhood's own, and the time is linear.
 */
#include "daemon/stats/steps.h"

#include <math.h>

#include "daemon/stats/student.h"
#include "schema/util/robust.h"

enum { SHORTEST = 3, REACH = 48, NOISE_REACH = 32 };
static const double error_rate = 0.002; /* for a whole series, before allowing for the search */
static const double least_change = 0.01, least_deviations = 1.5, clipped_deviations = 2.5;
/* Twice the log-likelihood ratio that bounds a 95% confidence set for the place of a change (Siegmund, 1988).
 */
static const double sharp_ratio = 7.35;

typedef struct {
    size_t count;
    double *raw;            /* logarithms */
    double *level;          /* the same, with outliers pulled in */
    double *noise;          /* a robust standard deviation around each value */
    double *sums, *squares; /* of the levels before each position */
} Series;

static size_t reach_back(size_t at, size_t limit, size_t reach)
{
    return at - MIN(at - limit, reach);
}

static double mean_of(const Series *series, size_t from, size_t to)
{
    return (series->sums[to] - series->sums[from]) / (double)(to - from);
}

/* The sum of squared distances from the mean. */
static double scatter_of(const Series *series, size_t from, size_t to)
{
    return fmax(series->squares[to] - series->squares[from] -
                    pow(mean_of(series, from, to), 2) * (double)(to - from),
                0);
}

/* Counts can be zero, and then have no logarithm. */
static double *to_levels(const double *values, size_t count)
{
    double *levels = g_new(double, count), largest = 0;
    bool positive = true;
    for (size_t i = 0; i < count; i++) {
        positive = positive && values[i] > 0;
        largest = fmax(largest, fabs(values[i]));
    }
    for (size_t i = 0; i < count; i++)
        if (positive)
            levels[i] = log(values[i]) - log(values[0]);
        else
            levels[i] = largest ? values[i] / largest : 0;
    return levels;
}

/* The 80th percentile, scaled for normal noise. The median would overlook a second hump. */
static double noise_of(const double *gaps, size_t count)
{
    g_autofree double *sorted = robust_sorted(gaps, count);
    return fmax(sorted[(count - 1) * 4 / 5] / (1.2816 * M_SQRT2), 1e-5);
}

static void series_init(Series *series, const double *values, size_t count)
{
    double *raw = to_levels(values, count);
    g_autofree double *gaps = g_new(double, count - 1);
    *series = (Series){ count,
                        raw,
                        g_new(double, count),
                        g_new(double, count),
                        g_new0(double, count + 1),
                        g_new0(double, count + 1) };
    /* Differences between neighbours hardly notice a step. */
    for (size_t i = 0; i + 1 < count; i++)
        gaps[i] = fabs(raw[i + 1] - raw[i]);
    for (size_t i = 0; i < count; i++) {
        size_t from = reach_back(i, 0, NOISE_REACH), width = 2 * SHORTEST - 1,
               start = MIN(reach_back(i, 0, SHORTEST - 1), count - width);
        series->noise[i] = noise_of(gaps + from, MIN(i + NOISE_REACH, count - 1) - from);
        double centre = robust_median(raw + start, width), room = clipped_deviations * series->noise[i];
        series->level[i] = CLAMP(raw[i], centre - room, centre + room);
        series->sums[i + 1] = series->sums[i] + series->level[i];
        series->squares[i + 1] = series->squares[i] + pow(series->level[i], 2);
    }
}

static void series_clear(Series *series)
{
    g_free(series->raw);
    g_free(series->level);
    g_free(series->noise);
    g_free(series->sums);
    g_free(series->squares);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Series, series_clear)

/* How much a boundary at `at` explains. */
static double gain(const Series *series, size_t from, size_t at, size_t to)
{
    return fabs(mean_of(series, at, to) - mean_of(series, from, at)) *
           sqrt((double)(at - from) * (double)(to - at) / (double)(to - from));
}

static GArray *propose(const Series *series)
{
    size_t count = series->count;
    g_autofree double *gains = g_new0(double, count + 1);
    g_autofree bool *proposed = g_new0(bool, count);
    for (size_t width = SHORTEST; width <= REACH; width *= 2) {
        for (size_t at = SHORTEST; at + SHORTEST <= count; at++)
            gains[at] = gain(series, reach_back(at, 0, width), at, MIN(at + width, count));
        for (size_t at = SHORTEST; at + SHORTEST <= count; at++) {
            bool peak = gains[at] > 3 * series->noise[at];
            for (size_t other = reach_back(at, 0, width / 2 + 1);
                 peak && other <= MIN(at + width / 2 + 1, count); other++)
                peak = other < at ? gains[other] < gains[at] : gains[other] <= gains[at];
            proposed[at] = proposed[at] || peak;
        }
    }
    /* The ends stand as boundaries too. */
    GArray *bounds = g_array_new(false, false, sizeof(size_t));
    for (size_t at = 0; at <= count; at++)
        if (at == 0 || at == count || proposed[at])
            g_array_append_val(bounds, at);
    return bounds;
}

/* At least 1 for a step. `bounds` points at its place, between its neighbours'. */
static double strength(const Series *series, const size_t *bounds, const double *critical)
{
    size_t at = *bounds, from = reach_back(at, bounds[-1], REACH), to = MIN(at + REACH, bounds[1]);
    double left = (double)(at - from), right = (double)(to - at);
    double change = fabs(mean_of(series, at, to) - mean_of(series, from, at));
    double pooled = (scatter_of(series, from, at) + scatter_of(series, at, to)) / fmax(left + right - 2, 1);
    /* A few values can be close by luck, so the neighbourhood's noise is a floor. */
    double deviation = fmax(sqrt(pooled), series->noise[at]);
    double error = sqrt(fmax(scatter_of(series, from, at) / left, pow(deviation, 2)) / left +
                        fmax(scatter_of(series, at, to) / right, pow(deviation, 2)) / right);
    /* The mean of a few values is far from normal where the noise is skewed. */
    double caution = 1 + 2 / fmin(left, right);
    double support = fmin(change / error / critical[to - from] / caution,
                          fmin(change / deviation / least_deviations, change / least_change));
    /* Outliers do come in threes, so a level that has ended needs one value more. */
    bool brief = left < SHORTEST + (from > 0) || right < SHORTEST + (to < series->count);
    return brief ? -1 / (1 + gain(series, from, at, to)) : support;
}

/* Drops each boundary that fails and is weaker than its neighbours, which may stand once it is gone. */
static bool prune(const Series *series, GArray *array, const double *critical)
{
    size_t *bounds = (size_t *)(void *)array->data;
    guint count = array->len, kept = 0;
    g_autofree double *strengths = g_new(double, count);
    for (guint i = 0; i < count; i++)
        strengths[i] = i == 0 || i + 1 == count ? INFINITY : strength(series, &bounds[i], critical);
    bool dropped = false;
    for (guint i = 0; i < count; i++) {
        dropped = !dropped && i > 0 && i + 1 < count && strengths[i] < 1 &&
                  strengths[i] <= strengths[i - 1] && strengths[i] <= strengths[i + 1];
        if (!dropped)
            bounds[kept++] = bounds[i];
    }
    g_array_set_size(array, kept);
    return kept < count;
}

static void settle(const Series *series, GArray *array)
{
    size_t *bounds = (size_t *)(void *)array->data;
    for (guint i = 1; i + 1 < array->len; i++) {
        size_t from = reach_back(bounds[i], bounds[i - 1], REACH), to = MIN(bounds[i] + REACH, bounds[i + 1]);
        size_t first = MAX(from + SHORTEST, reach_back(bounds[i], 0, REACH / 4)),
               last = bounds[i] + REACH / 4;
        for (size_t at = first; at <= last && at + SHORTEST <= to; at++)
            if (gain(series, from, at, to) > gain(series, from, bounds[i], to))
                bounds[i] = at;
    }
}

/* Whether the value at `at` is far more likely of its own level than of the other. */
static bool belongs(const Series *series, size_t at, double own, double other)
{
    double value = series->raw[at];
    return pow(value - other, 2) - pow(value - own, 2) > sharp_ratio * pow(series->noise[at], 2);
}

static bool is_sharp(const Series *series, size_t from, size_t at, size_t to)
{
    double before = mean_of(series, from, at), after = mean_of(series, at, to);
    double share = (series->raw[at] - series->raw[at - 1]) / (after - before);
    return share > 0.5 && belongs(series, at - 1, before, after) && belongs(series, at, after, before);
}

GArray *steps_find(const double *values, size_t count)
{
    GArray *steps = g_array_new(false, false, sizeof(Step));
    if (count < 2 * SHORTEST)
        return steps;
    g_auto(Series) series = { 0 };
    series_init(&series, values, count);
    g_autoptr(GArray) array = propose(&series);
    /* By the number of values that a judgement rests on, to which the noise's own window adds. */
    double critical[2 * REACH + 1];
    for (size_t used = 0; array->len > 2 && used < G_N_ELEMENTS(critical); used++)
        critical[used] = used % 8 ? critical[used - 1]
                                  : student_critical(error_rate / (double)count,
                                                     (double)MIN(MAX(used, NOISE_REACH), count - 2));
    while (prune(&series, array, critical))
        settle(&series, array);

    const size_t *bounds = (const size_t *)(void *)array->data;
    for (guint i = 1; i + 1 < array->len; i++) {
        size_t at = bounds[i], from = reach_back(at, bounds[i - 1], REACH),
               to = MIN(at + REACH, bounds[i + 1]);
        Step step = { at, robust_median(values + from, at - from), robust_median(values + at, to - at),
                      is_sharp(&series, from, at, to) };
        if (step.before != step.after)
            g_array_append_val(steps, step);
    }
    return steps;
}
