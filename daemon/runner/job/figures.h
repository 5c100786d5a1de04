/* Short lists of a Figure for each metric. Their texts are interned, so a figure can be copied. */
#pragma once

#include "schema/metrics.h"

GPtrArray *figures_new(void);
/* A metric has either a value or a reason, and then its value is NaN. */
void figures_set(GPtrArray *figures, const char *metric, double value, const char *why);
/* NaN and NULL for a metric that the list lacks. */
double figures_value(const GPtrArray *figures, const char *metric);
const char *figures_why(const GPtrArray *figures, const char *metric);
