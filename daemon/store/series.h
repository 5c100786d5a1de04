/* Series, and the measurements that make them up. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/store/subject.h"
#include "schema/series.h"

/* In SQL, whether the workload was edited between two values. Where only one has an edition, their whole
 * workloads decide. */
#define SQL_IS_EDITED(edition, whole, earlier_edition, earlier_whole)                                        \
    "coalesce(" edition " <> " earlier_edition ", coalesce(" edition ", " earlier_edition                    \
    ") NOTNULL AND " whole " IS NOT " earlier_whole ")"

bool series_add(Store *store, const Subject *subject, const Figure *figure, GError **error);
/* Removes from `figures` each that a stored job has, which is of the subject's name and of that revision, and
 * was measured at the subject's ordinal. Sets `*holder` to such a job, unless it is set. */
bool series_remove_stored(Store *store, const Subject *subject, const char *revision, GArray *figures,
                          int64_t *holder, GError **error);

/* The digests of a job's case on one variant: one Version, or none if it has no values. */
#define VERSION(X) X(TEXT, workload) X(TEXT, edition)
DECLARE_RECORD(Version, version, VERSION)
GPtrArray *series_versions(Store *store, int64_t job, int64_t position, const char *variant, GError **error);

/* Whether some case has one edition on those variants of two jobs; -1 on failure. */
int64_t series_share_edition(Store *store, int64_t job, const char *variant, int64_t other_job,
                             const char *other_variant, GError **error);

/* The page of SeriesHistory that follows the series `after`, without points or steps. With `main_times`, it
 * has only those, and what asv's benchmarks measure instead. */
GPtrArray *series_list(Store *store, int64_t after, bool main_times, GError **error);
/* Its SeriesPoints, in the order of their commits. A working tree is none, and an `@last` variant, which only
 * repeats the one beside it, has none unless `with_last`. */
GPtrArray *series_points(Store *store, const SeriesHistory *series, bool with_last, bool with_ab,
                         GError **error);
