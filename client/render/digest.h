/* Ways to show results that say more than a list. `values` are MeasuredValues, newest first. */
#pragma once

#include "client/render/table.h"

/* Stands ahead of the first value after an edit of the workload. */
#define DIGEST_EDIT_MARK "✎"

typedef enum { BY_DEVICE, BY_VARIANT, BY_REVISION, BY_METRIC, BY_NAME, BY_CASE } Facet;
/* Of those that can be put side by side, which are all but the last. */
extern const char *const facet_names[];

/* A line for each series with several values, with a sparkline; NULL if there is none. */
Table *digest_trends(const GPtrArray *values);
/* A row for each case, with the newest value for each device, variant or the like side by side. */
Table *digest_pivot(const GPtrArray *values, Facet across);
