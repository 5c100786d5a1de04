/* The entries of a report's `cases`, for a few cases at a time. */
#pragma once

#include "daemon/store/store.h"

/* The positions of some of a job's cases, from `first` to `last`. */
typedef struct {
    int64_t first, last;
} CaseRange;

#define CASE_RANGE_START ((CaseRange){ .first = -1, .last = -1 })

/* Moves the range on to the job's next `count` cases. Past the end, `last` is less than `first`. */
bool entries_advance(Store *store, int64_t job, int64_t count, CaseRange *range, GError **error);
/* `head` is the job's, from report_load_head(). */
json_t *entries_load(Store *store, const json_t *head, CaseRange range, bool with_samples, GError **error);
