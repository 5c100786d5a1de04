#include "client/pages/distribution.h"

#include "client/pages/page.h"
#include "schema/util/robust.h"

enum { QUANTILES = 50 };

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Each stands for an equal share of the samples, and is taken from the middle of that share. */
static json_t *quantiles_of(GArray *values)
{
    json_t *quantiles = json_array();
    size_t count = MIN(values->len, QUANTILES);
    g_array_sort(values, ascending);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(
            quantiles, page_number(g_array_index(values, double, (2 * i + 1) * values->len / (2 * count))));
    return quantiles;
}

json_t *distribution_new(const json_t *rounds, const char *metric)
{
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    g_autoptr(json_t) medians = json_array();
    const json_t *round, *sample;
    size_t index, at;
    json_array_foreach(rounds, index, round) {
        guint first = values->len;
        json_array_foreach(json_object_get(round, metric), at, sample)
            if (json_is_number(sample))
                g_array_append_vals(values, &(double){ json_number_value(sample) }, 1);
        if (values->len == first)
            continue;
        double median = robust_median(&g_array_index(values, double, first), values->len - first);
        json_array_append_new(
            medians, json_pack("[Io]", (json_int_t)json_get_int(round, "round"), page_number(median)));
    }
    if (values->len == 0)
        return NULL;
    return json_pack("{sI so sO}", "count", (json_int_t)values->len, "quantiles", quantiles_of(values),
                     "rounds", medians);
}
