#include "schema/cause.h"

static int compare_causes(const void *a, const void *b, void *slower)
{
    double first = (*(const Cause *const *)a)->delta_ns, second = (*(const Cause *const *)b)->delta_ns;
    int order = (first > second) - (first < second);
    return *(const bool *)slower ? -order : order;
}

void causes_sort(GPtrArray *causes, bool slower)
{
    g_ptr_array_sort_with_data(causes, compare_causes, &slower);
}
