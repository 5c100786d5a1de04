/* Stored values, as the replies to `results`, `history` and `documents` give them. Times are ISO 8601. */
#pragma once

#include "schema/report.h"

/* `edition` is a digest of all of the workload that may bear on a value, or null if that is not known. A
 * value is `edited` if the one before it in its series is of another. */
#define EDITION(X) X(TEXT, edition) X(BOOL, edited)

/* A row of `matrixctl results`. */
#define MEASURED_VALUE(X)                                                                                    \
    X(INT, job)                                                                                              \
    X(TEXT, name)                                                                                            \
    X(TEXT, case_name, .key = "case")                                                                        \
    X(TEXT, variant)                                                                                         \
    X(TEXT, revision)                                                                                        \
    X(BOOL, dirty)                                                                                           \
    X(TEXT, device)                                                                                          \
    X(TEXT, time)                                                                                            \
    X(TEXT, metric)                                                                                          \
    X(NUMBER, value)                                                                                         \
    X(TEXT, unit)                                                                                            \
    X(INT, series)                                                                                           \
    X(WORD, better, Better, better_names, BETTER_UNKNOWN)                                                    \
    X(TEXT, workload)                                                                                        \
    X(TEXT, method)                                                                                          \
    EDITION(X)
DECLARE_RECORD(MeasuredValue, measured_value, MEASURED_VALUE)

#define SERIES_POINT(X) X(INT, job) X(TEXT, revision) X(TEXT, time) X(NUMBER, value) EDITION(X)
DECLARE_RECORD(SeriesPoint, series_point, SERIES_POINT)

/* A lasting change of level. `index`, `revision`, `job` and `time` are of the first point after it. */
#define SERIES_STEP(X)                                                                                       \
    X(INT, index)                                                                                            \
    X(TEXT, revision)                                                                                        \
    X(TEXT, previous)                                                                                        \
    X(NUMBER, ratio)                                                                                         \
    X(NUMBER, before)                                                                                        \
    X(NUMBER, after)                                                                                         \
    X(INT, job)                                                                                              \
    X(TEXT, time)                                                                                            \
    X(BOOL, edited) /* the workload was, at the same place */                                                \
    X(LIST, environment, fact_change)
DECLARE_RECORD(SeriesStep, series_step, SERIES_STEP)

#define SERIES_HISTORY(X)                                                                                    \
    X(INT, series)                                                                                           \
    X(TEXT, name)                                                                                            \
    X(TEXT, case_name, .key = "case")                                                                        \
    X(TEXT, variant)                                                                                         \
    X(TEXT, metric)                                                                                          \
    X(TEXT, device)                                                                                          \
    X(TEXT, unit)                                                                                            \
    STORED_BETTER(X)                                                                                         \
    X(TEXT, workload)                                                                                        \
    X(TEXT, method)                                                                                          \
    X(LIST, steps, series_step)                                                                              \
    X(LIST, points, series_point, .sparse = true) /* if they were asked for */
DECLARE_RECORD(SeriesHistory, series_history, SERIES_HISTORY)

/* `after` asks for the next page, and is 0 at the end. */
#define SERIES_PAGE(X) X(LIST, series, series_history) X(ID, after)
DECLARE_RECORD(SeriesPage, series_page, SERIES_PAGE)

/* A result file that was kept whole. */
#define STORED_DOCUMENT(X)                                                                                   \
    X(INT, id)                                                                                               \
    X(INT, job)                                                                                              \
    X(TEXT, job_name)                                                                                        \
    X(TEXT, time)                                                                                            \
    X(TEXT, variant)                                                                                         \
    X(TEXT, name)                                                                                            \
    X(WORD, role, VariantRole, variant_role_names, ROLE_CANDIDATE)                                           \
    X(TEXT, device)                                                                                          \
    X(TEXT, revision)                                                                                        \
    X(TEXT, text)
DECLARE_RECORD(StoredDocument, stored_document, STORED_DOCUMENT)
