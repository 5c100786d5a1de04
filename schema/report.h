/* A report, as `matrixctl report --format json` prints it: of a job, a sweep, an import, or a comparison of
 * two stored jobs. docs/reports.md describes the members.
 *
 * A list that is marked `nullable` is NULL where a report lacks it. No other list is ever NULL. */
#pragma once

#include "schema/case_limits.h"
#include "schema/failure.h"
#include "schema/kernel.h"
#include "schema/lease.h"
#include "schema/metrics.h"
#include "schema/words.h"

/* The host that measured a job which came in an archive, and the job's id there. */
#define JOB_ORIGIN(X) X(TEXT, host, .required = true) X(INT, job, .required = true)
DECLARE_RECORD(JobOrigin, job_origin, JOB_ORIGIN)

/* The `status` reply, and the first members of a report. Times are ISO 8601. A comparison has only the first
 * four. */
#define JOB_STATUS(X)                                                                                        \
    X(INT, job)                                                                                              \
    X(TEXT, name)                                                                                            \
    X(WORD, state, JobState, job_state_names, JOB_QUEUED)                                                    \
    X(WORD, gate, Gate, gate_names, GATE_NONE)                                                               \
    X(TEXT, device, .sparse = true)                                                                          \
    X(MAYBE_INT, priority, .sparse = true)                                                                   \
    X(TEXT, progress)                                                                                        \
    X(RECORD, error, Failure, failure)                                                                       \
    X(MAYBE_INT, attempt, .sparse = true)                                                                    \
    X(INT, members)                                                                                          \
    X(ID, parent)                                                                                            \
    X(TEXT, schedule)                                                                                        \
    X(BOOL, backfill, .sparse = true)                                                                        \
    X(TEXT, executor)                                                                                        \
    X(MAYBE_INT, owner, .sparse = true)                                                                      \
    X(RECORD, origin, JobOrigin, job_origin, .sparse = true)                                                 \
    X(TEXT, submitted)                                                                                       \
    X(TEXT, started)                                                                                         \
    X(TEXT, finished)
DECLARE_RECORD(JobStatus, job_status, JOB_STATUS)

/* Earlier releases could mask this word as a secret, and took any from an import. */
#define STORED_BETTER(X, ...)                                                                                \
    X(WORD, better, Better, better_names, BETTER_UNKNOWN, .lenient = true, __VA_ARGS__)

/* Rows */

/* One metric of a row. NaN was not measured, and then `why` says so. */
#define READING(X)                                                                                           \
    X(TEXT, name)                                                                                            \
    X(NUMBER, baseline)                                                                                      \
    X(NUMBER, value)                                                                                         \
    X(JSON, reference, .sparse = true, .keeps_null = true) /* a number, or null if it has a `why` */         \
    X(TEXT, unit, .sparse = true) /* where the name does not tell it: see reading_unit() */                  \
    X(WORD, better, Better, better_names, BETTER_UNKNOWN, .sparse = true) /* only if it is higher */         \
    X(TEXT, why, .sparse = true)                                                                             \
    X(WORD, verdict, Verdict, verdict_names, VERDICT_NONE, .sparse = true) /* these four are its own */      \
    X(NUMBER, ratio, .sparse = true)                                                                         \
    X(NUMBER, low, .sparse = true)                                                                           \
    X(NUMBER, high, .sparse = true)
DECLARE_RECORD(Reading, reading, READING)

/* `blocks` has an array for each metric: each block's time per call. */
#define SAMPLED_ROUND(X) X(INT, round) X(INT, calls) X(REST, blocks)
DECLARE_RECORD(SampledRound, sampled_round, SAMPLED_ROUND)

#define ROW_SAMPLES(X)                                                                                       \
    X(LIST, baseline, sampled_round, .sparse = true)                                                         \
    X(LIST, value, sampled_round, .sparse = true)                                                            \
    X(LIST, reference, sampled_round, .sparse = true)
DECLARE_RECORD(RowSamples, row_samples, ROW_SAMPLES)

/* A kernel or a CUDA call, and all those of one variant's trace. */
#define TRACED_NAME(X) X(TEXT, name) X(INT, count) X(INT, total_ns)
DECLARE_RECORD(TracedName, traced_name, TRACED_NAME)
#define TRACED_NAMES(X) X(MAP, kernels, traced_name) X(MAP, calls, traced_name)
DECLARE_RECORD(TracedNames, traced_names, TRACED_NAMES)
#define ROW_TRACE(X)                                                                                         \
    X(RECORD, baseline, TracedNames, traced_names) X(RECORD, value, TracedNames, traced_names)
DECLARE_RECORD(RowTrace, row_trace, ROW_TRACE)

/* In a row, it has no name. */
#define BEST_VARIANT(X) X(TEXT, name, .key = "case", .sparse = true) X(TEXT, variant) X(TEXTS, ties)
DECLARE_RECORD(BestVariant, best_variant, BEST_VARIANT)

/* An entry of `cases`: one case on one gated variant. */
#define REPORT_ROW(X)                                                                                        \
    X(TEXT, name, .key = "case")                                                                             \
    X(TEXT, variant)                                                                                         \
    X(WORD, parity, Parity, parity_names, PARITY_NONE)                                                       \
    X(WORD, baseline_parity, Parity, parity_names, PARITY_NONE) /* none for a lone variant */                \
    X(TEXT, detail)                                                                                          \
    X(WORD, verdict, Verdict, verdict_names, VERDICT_NONE)                                                   \
    X(NUMBER, ratio)                                                                                         \
    X(NUMBER, low)                                                                                           \
    X(NUMBER, high)                                                                                          \
    X(INT, rounds)                                                                                           \
    X(WORD, gate, Gate, gate_names, GATE_NONE)                                                               \
    X(TEXTS, notes)                                                                                          \
    X(TEXT, benchmark)                                                                                       \
    X(PAIRS, axes)                                                                                           \
    X(MAP, readings, reading, .key = "metrics")                                                              \
    X(RECORD, samples, RowSamples, row_samples, .sparse = true)                                              \
    X(BOOL, accepted)                                                                                        \
    X(RECORD, limits, CaseLimits, case_limits, .sparse = true) /* its own, from gate.cases */                \
    X(LIST, causes, cause)                                                                                   \
    X(RECORD, profile, RowProfile, row_profile, .sparse = true)                                              \
    X(TEXTS, changes)                                                                                        \
    X(RECORD, trace, RowTrace, row_trace, .sparse = true)                                                    \
    X(JSON, environment, .sparse = true)                                                                     \
    X(RECORD, best, BestVariant, best_variant, .sparse = true)                                               \
    X(TEXT, metric, .sparse = true) /* that it is judged by, if the case gives its own number */             \
    X(TEXT, target, .sparse = true)                                                                          \
    STORED_BETTER(X, .sparse = true) /* only if it is higher */
DECLARE_RECORD(ReportRow, report_row, REPORT_ROW)

/* Variants */

typedef enum { ROLE_BASELINE, ROLE_REFERENCE, ROLE_CANDIDATE, ROLE_IMPORTED } VariantRole;
static const char *const variant_role_names[] = { "baseline", "reference", "candidate", "imported", NULL };

typedef enum { CHECK_PASSED, CHECK_FAILED } CheckStatus;
static const char *const check_status_names[] = { "passed", "failed", NULL };

#define VARIANT_CHECK(X)                                                                                     \
    X(WORD, status, CheckStatus, check_status_names, CHECK_PASSED)                                           \
    X(TEXT, detail, .sparse = true)                                                                          \
    X(TEXT, log, .sparse = true)
DECLARE_RECORD(VariantCheck, variant_check, VARIANT_CHECK)

#define REPORT_VARIANT(X)                                                                                    \
    X(TEXT, name)                                                                                            \
    X(WORD, role, VariantRole, variant_role_names, ROLE_CANDIDATE)                                           \
    X(TEXT, ref)                                                                                             \
    X(TEXT, revision)                                                                                        \
    X(BOOL, dirty)                                                                                           \
    X(TEXT, snapshot)                                                                                        \
    X(TEXT, device)                                                                                          \
    X(TEXT, workload)                                                                                        \
    X(TEXT, method)                                                                                          \
    X(RECORD, check, VariantCheck, variant_check)                                                            \
    X(JSON, environment)                                                                                     \
    X(TEXT, subject, .sparse = true) /* these three are as in a Commit */                                    \
    X(TEXTS, tags, .sparse = true)                                                                           \
    X(TEXT, url, .sparse = true)                                                                             \
    X(ID, job, .sparse = true) /* in a comparison */
DECLARE_RECORD(ReportVariant, report_variant, REPORT_VARIANT)

/* A fact of the environment, under a dotted key: with its values by variant, or in two jobs. */
#define FACT_DIFFERENCE(X) X(TEXT, key) X(JSON, values)
DECLARE_RECORD(FactDifference, fact_difference, FACT_DIFFERENCE)
#define FACT_CHANGE(X) X(TEXT, key) X(JSON, before) X(JSON, after)
DECLARE_RECORD(FactChange, fact_change, FACT_CHANGE)

/* Settings. They echo the spec, and only those that say how to read the report are typed. An import has only
 * the metric. */

#define MEASURE_SETTINGS(X)                                                                                  \
    X(TEXT, metric)                                                                                          \
    X(NUMBER, threshold, .sparse = true)                                                                     \
    STORED_BETTER(X, .sparse = true)                                                                         \
    X(REST, others)
DECLARE_RECORD(MeasureSettings, measure_settings, MEASURE_SETTINGS)

#define GATE_SETTINGS(X)                                                                                     \
    X(NUMBER, max_regression) /* NaN for no limit */                                                         \
    X(TEXTS, accept, .nullable = true, .sparse = true)                                                       \
    X(MAP, max_ratio, counter_limit, .nullable = true, .sparse = true)                                       \
    X(MAP, max_increase, counter_limit, .nullable = true, .sparse = true)                                    \
    X(REST, others)
DECLARE_RECORD(GateSettings, gate_settings, GATE_SETTINGS)

#define TABLE_SETTINGS(X)                                                                                    \
    X(TEXT, columns, .sparse = true)                                                                         \
    X(TEXTS, metrics, .nullable = true, .sparse = true)
DECLARE_RECORD(TableSettings, table_settings, TABLE_SETTINGS)

#define REPORT_SETTINGS(X)                                                                                   \
    X(TEXT, compare, .sparse = true)                                                                         \
    X(JSON, parity, .sparse = true)                                                                          \
    X(RECORD, measure, MeasureSettings, measure_settings, .required = true)                                  \
    X(RECORD, gate, GateSettings, gate_settings, .sparse = true)                                             \
    X(RECORD, report, TableSettings, table_settings, .sparse = true)
DECLARE_RECORD(ReportSettings, report_settings, REPORT_SETTINGS)

/* The summary */

/* What became of a case, from worst to best. */
typedef enum {
    RESULT_FAILED,
    RESULT_ERROR,
    RESULT_SLOWER,
    RESULT_UNSURE,
    RESULT_FASTER,
    RESULT_SAME,
    RESULT_TIMED,   /* a lone variant, so there is no verdict */
    RESULT_UNTIMED, /* it ran, but was not timed */
    RESULT_MISSING,
    RESULT_SKIPPED,
    RESULT_N_KINDS,
} Result;
extern const char *const result_names[];

#define REASON_COUNT(X) X(TEXT, reason) X(INT, count)
DECLARE_RECORD(ReasonCount, reason_count, REASON_COUNT)
#define GEOMETRIC_MEAN(X) X(TEXT, variant) X(NUMBER, ratio) X(INT, cases)
DECLARE_RECORD(GeometricMean, geometric_mean, GEOMETRIC_MEAN)

// clang-format off
#define REPORT_SUMMARY(X)                                                                                    \
    X(INT, cases)                                                                                            \
    /* Each case is under one of these, which are in the order of Result. */                                 \
    X(INT, failed) X(INT, error) X(INT, slower) X(INT, unsure) X(INT, faster)                                \
    X(INT, same) X(INT, timed) X(INT, untimed) X(INT, missing) X(INT, skipped)                               \
    X(INT, unchecked)                                                                                        \
    X(INT, accepted)                                                                                         \
    X(MAP, reasons, reason_count)                                                                            \
    X(MAP, geometric_mean, geometric_mean)
// clang-format on
DECLARE_RECORD(ReportSummary, report_summary, REPORT_SUMMARY)

/* What the runner finds out about a whole job */

/* `gaps` starts with `new_gaps`, which the baseline does not list. */
#define COVERAGE(X) X(TEXT, variant) X(TEXT, group) X(INT, total) X(TEXTS, gaps) X(TEXTS, new_gaps)
DECLARE_RECORD(Coverage, coverage, COVERAGE)

typedef enum { TARGET_SELECTED, TARGET_FILTERED, TARGET_MISSING } TargetStatus;
static const char *const target_status_names[] = { "selected", "filtered", "missing", NULL };

#define TARGET_ERROR(X) X(TEXT, variant) X(TEXT, message) X(TEXT, log)
DECLARE_RECORD(TargetError, target_error, TARGET_ERROR)

#define REPORT_TARGET(X)                                                                                     \
    X(TEXT, name)                                                                                            \
    X(WORD, status, TargetStatus, target_status_names, TARGET_SELECTED)                                      \
    X(TEXTS, variants)                                                                                       \
    X(MAP, errors, target_error)
DECLARE_RECORD(ReportTarget, report_target, REPORT_TARGET)

/* A harness has only the first two. */
#define REPORT_TIMING(X)                                                                                     \
    X(INT, total_ns)                                                                                         \
    X(INT, workload_ns)                                                                                      \
    X(MAYBE_INT, startup_ns, .sparse = true)                                                                 \
    X(MAYBE_INT, setup_ns, .sparse = true)
DECLARE_RECORD(ReportTiming, report_timing, REPORT_TIMING)

#define REPEATED_ROUNDS(X) X(INT, foreign_process) X(INT, throttling)
DECLARE_RECORD(RepeatedRounds, repeated_rounds, REPEATED_ROUNDS)

#define SHOWN_FINDINGS(X)                                                                                    \
    X(TEXTS, notes, .sparse = true)                                                                          \
    X(TEXTS, workload_notes, .sparse = true)                                                                 \
    X(LIST, coverage, coverage, .nullable = true, .sparse = true)                                            \
    X(LIST, targets, report_target, .nullable = true)                                                        \
    X(LIST, device_code, device_code, .nullable = true, .sparse = true)                                      \
    X(LIST, kernels, kernel_change, .nullable = true, .sparse = true)                                        \
    X(RECORD, timing, ReportTiming, report_timing, .sparse = true)                                           \
    X(RECORD, repeated_rounds, RepeatedRounds, repeated_rounds, .sparse = true)

/* By metric, why none of a variant's rows has a value for it. */
#define UNMEASURED(X) X(TEXT, variant) X(PAIRS, reasons)
DECLARE_RECORD(Unmeasured, unmeasured, UNMEASURED)

/* The `members` of a journal's `findings` record. Those that are NULL are left out, so a record need only set
 * what is new: findings_to_json(&(Findings){ .timing = timing }). */
#define FINDINGS(X) SHOWN_FINDINGS(X) X(MAP, unmeasured, unmeasured, .sparse = true)
DECLARE_RECORD(Findings, findings, FINDINGS)

/* The whole */

#define REPORT(X)                                                                                            \
    JOB_STATUS(X)                                                                                            \
    X(TEXTS, reasons)                                                                                        \
    X(MAYBE_INT, seed, .sparse = true)                                                                       \
    X(ID, rerun_of)                                                                                          \
    X(ID, baseline_job, .sparse = true) /* only a comparison has one */                                      \
    X(MAYBE_BOOL, paired, .sparse = true)                                                                    \
    X(RECORD, settings, ReportSettings, report_settings, .required = true)                                   \
    SHOWN_FINDINGS(X)                                                                                        \
    X(TEXT, imported, .sparse = true)                                                                        \
    X(RECORD, lease, ReportLease, report_lease, .sparse = true)                                              \
    X(JSON, bisect, .sparse = true)                                                                          \
    X(LIST, variants, report_variant)                                                                        \
    X(LIST, differences, fact_difference)                                                                    \
    X(LIST, changed_since, fact_change, .nullable = true, .sparse = true)                                    \
    X(LIST, cases, report_row)                                                                               \
    X(LIST, jobs, report, .sparse = true) /* of a sweep */                                                   \
    X(RECORD, summary, ReportSummary, report_summary)                                                        \
    X(LIST, best, best_variant, .nullable = true, .sparse = true)
DECLARE_RECORD(Report, report, REPORT)

const char *reading_unit(const Reading *reading);
/* NULL if the row has none. `row` may be NULL. */
Reading *report_row_reading(const ReportRow *row, const char *metric);
/* The metric that the row is judged by: its own, or else the job's. `row` may be NULL. */
const char *report_row_metric(const ReportRow *row, const char *of_job);
/* Adds one without values, unless the row has it. */
Reading *report_row_ensure_reading(ReportRow *row, const char *metric);
Result report_row_result(const ReportRow *row);

/* A row as a report has it, where a reading with a verdict has its bounds even if they are null. */
json_t *report_row_describe(const ReportRow *row);
/* A row as a journal's `case` record has it: the columns of the database's `comparisons`, with all other
 * members in `more`. The case's name and the readings' values are in other records, and are left out. */
json_t *report_row_to_journal(const ReportRow *row);
/* The inverse. It also reads `case`, `benchmark` and `axes`, if they are beside the columns. */
ReportRow *report_row_from_journal(const json_t *json, GError **error);

bool report_variant_fails_check(const ReportVariant *variant);
/* The first with that role, or NULL. */
ReportVariant *report_find_variant(const Report *report, VariantRole role);
/* Whether its rows are of more than one variant. */
bool report_has_several_gated(const Report *report);
void report_summary_add(ReportSummary *summary, Result result);
int64_t report_summary_count(const ReportSummary *summary, Result result);
