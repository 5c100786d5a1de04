/* Series, and the measurements that make them up. */
#pragma once

#include "daemon/store/store.h"
#include "schema/series.h"

/* One case on one variant of a job. */
typedef struct {
    int64_t job, case_position, ordinal;
    const char *name, *case_name, *variant, *device, *workload, *method;
} Subject;

bool series_add(Store *store, const Subject *subject, const Figure *figure, GError **error);
/* Removes from `figures` each that a stored job has, which is of the subject's name and of that revision, and
 * was measured at the subject's ordinal. Sets `*holder` to such a job, unless it is set. */
bool series_remove_stored(Store *store, const Subject *subject, const char *revision, GArray *figures,
                          int64_t *holder, GError **error);

/* The workloads of the series that a job's case has values in on that variant. */
GPtrArray *series_workloads(Store *store, int64_t job, int64_t position, const char *variant, GError **error);

/* The page of SeriesHistory that follows the series `after`, without points or steps. With `main_times`, it
 * has only those, and what asv's benchmarks measure instead. */
GPtrArray *series_list(Store *store, int64_t after, bool main_times, GError **error);
/* Its SeriesPoints, in the order of their commits. A working tree is none, and an `@last` variant, which only
 * repeats the one beside it, has none unless `with_last`. */
GPtrArray *series_points(Store *store, const SeriesHistory *series, bool with_last, GError **error);
