/* Stored values, as the replies to `results`, `history` and `documents` give them. Times are ISO 8601. */
#pragma once

#include "schema/commit.h"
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

/* The commits that `to` has and `from` lacks. `commits` is unknown unless the one is seen to lead to the
 * other.
 */
#define STEP_RANGE(X)                                                                                        \
    X(RECORD, from, Commit, commit, .required = true)                                                        \
    X(RECORD, to, Commit, commit, .required = true)                                                          \
    X(MAYBE_INT, commits)                                                                                    \
    X(TEXT, url)
DECLARE_RECORD(StepRange, step_range, STEP_RANGE)

/* The commit that made a step; or none, and the `suspects` that a bisection could not tell apart. */
#define STEP_BLAME(X)                                                                                        \
    COMMIT(X)                                                                                                \
    X(LIST, suspects, commit)                                                                                \
    X(ID, bisection) /* the job whose report has the finding; none if the range is one commit */             \
    X(ID, job)       /* in which the bisection measured the commit */                                        \
    X(NUMBER, ratio) /* of the values in that job */
DECLARE_RECORD(StepBlame, step_blame, STEP_BLAME)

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
    X(BOOL, edited)                         /* the workload was, at the same place */                        \
    X(RECORD, range, StepRange, step_range) /* none without two revisions */                                 \
    X(RECORD, blame, StepBlame, step_blame)                                                                  \
    X(LIST, causes, cause)                                                                                   \
    X(ID, causes_job) /* whose profile has them */                                                           \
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

/* `after` asks for the next page, and is 0 at the end. The first has the `checkouts` that may have newer
 * tags.
 */
#define SERIES_PAGE(X) X(LIST, series, series_history) X(ID, after) X(TEXTS, checkouts, .sparse = true)
DECLARE_RECORD(SeriesPage, series_page, SERIES_PAGE)

/* An entry of the reply to `stamps`. `stamp` changes whenever the job's report does, apart from `commits`. */
#define REPORT_STAMP(X) X(INT, job) X(TEXT, stamp) X(INT, cases) X(LIST, commits, commit)
DECLARE_RECORD(ReportStamp, report_stamp, REPORT_STAMP)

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
