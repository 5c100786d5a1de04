/* Finding the bisections and the rows that bear on a step in history. */
#pragma once

#include "daemon/store/reports.h"
#include "schema/bisection.h"

/* A job, and the finding in its report. */
#define STORED_BISECTION(X) X(INT, job) X(RECORD, result, Bisection, bisection, .required = true)
DECLARE_RECORD(StoredBisection, stored_bisection, STORED_BISECTION)

/* Those of the jobs of that name, the latest first. */
GPtrArray *evidence_bisections(Store *store, const char *name, bool with_ab, GError **error);
/* The series' case in one of its own jobs, under the name that it had before any `rename`. */
CasePosition *evidence_own_case(Store *store, const SeriesHistory *series, int64_t job, GError **error);
/* Sets `*position` to that of the case in any job, or to NO_INT unless it has a value there of the series'
 * metric and device. */
bool evidence_find_case(Store *store, const SeriesHistory *series, int64_t job, const char *case_name,
                        int64_t *position, GError **error);
