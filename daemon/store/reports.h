/* What the database has of a job's report. */
#pragma once

#include "daemon/store/store.h"
#include "schema/series.h"

/* Its status, settings, findings and variants. Sets `*unmeasured` to a list of Unmeasured. */
Report *reports_head(Store *store, int64_t job, GPtrArray **unmeasured, GError **error);
/* A list of ReportVariant. */
GPtrArray *reports_variants(Store *store, int64_t job, GError **error);
/* The names of the variants that have rows of their own. */
GPtrArray *reports_gated_variants(Store *store, int64_t job, GError **error);
/* The id of the sweep's next member, 0 after the last, or -1 on failure. */
int64_t reports_next_member(Store *store, int64_t sweep, int64_t after, GError **error);

ReportStamp *reports_stamp(Store *store, int64_t job, GError **error);

#define SKIPPED_RUN(X) X(TEXT, time) X(TEXT, detail)
DECLARE_RECORD(SkippedRun, skipped_run, SKIPPED_RUN)
/* A list of the schedule's latest run, if that was skipped and `job` is still its latest; or else empty. */
GPtrArray *reports_skipped_since(Store *store, const char *schedule, int64_t job, GError **error);

#define CASE_POSITION(X) X(TEXT, name) X(INT, position)
DECLARE_RECORD(CasePosition, case_position, CASE_POSITION)
/* A page of the cases from position `first` on that have a row of `variant`, or of any if that is NULL. */
GPtrArray *reports_cases(Store *store, int64_t job, const char *variant, int64_t first, GError **error);

/* Moves `*position` on to the first case from there that has rows, and returns those: ReportRows in no order,
 * without values or samples. Past the last case there are none. */
GPtrArray *reports_rows(Store *store, int64_t job, int64_t *position, GError **error);

#define STORED_VALUE(X)                                                                                      \
    X(TEXT, variant)                                                                                         \
    X(TEXT, metric)                                                                                          \
    X(TEXT, unit)                                                                                            \
    STORED_BETTER(X)                                                                                         \
    X(NUMBER, value)                                                                                         \
    X(TEXT, why)
DECLARE_RECORD(StoredValue, stored_value, STORED_VALUE)
GPtrArray *reports_values(Store *store, int64_t job, int64_t position, GError **error);
/* Adds a variant's SampledRounds of a case to `rounds`. */
bool reports_add_rounds(Store *store, int64_t job, int64_t position, const char *variant, GPtrArray *rounds,
                        GError **error);

/* The page of StoredDocument that follows the one with the id `after`, of all jobs if `job` is 0. */
GPtrArray *reports_documents(Store *store, int64_t job, int64_t after, GError **error);
