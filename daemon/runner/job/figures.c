#include "daemon/runner/job/figures.h"

#include <math.h>

#include "schema/util/lists.h"

GPtrArray *figures_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void figures_set(GPtrArray *figures, const char *metric, double value, const char *why)
{
    Figure *figure = list_find(figures, metric);
    if (!figure) {
        figure = g_new(Figure, 1);
        g_ptr_array_add(figures, figure);
    }
    *figure = (Figure){ .metric = g_intern_string(metric),
                        .value = why ? NAN : value,
                        .why = g_intern_string(why) };
}

double figures_value(const GPtrArray *figures, const char *metric)
{
    const Figure *figure = list_find(figures, metric);
    return figure ? figure->value : NAN;
}

const char *figures_why(const GPtrArray *figures, const char *metric)
{
    const Figure *figure = list_find(figures, metric);
    return figure ? figure->why : NULL;
}
