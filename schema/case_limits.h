/* The limits that `gate.cases` gives some cases, and the globs by which a gate names cases. */
#pragma once

#include "schema/record.h"

#define COUNTER_LIMIT(X) X(TEXT, metric) X(NUMBER, limit)
DECLARE_RECORD(CounterLimit, counter_limit, COUNTER_LIMIT)

/* An entry of `gate.cases`; or, without a glob, what those entries make of one case. */
#define CASE_LIMITS(X)                                                                                       \
    X(TEXT, glob, .sparse = true)                                                                            \
    X(NUMBER, max_regression, .sparse = true)                                                                \
    X(MAP, max_ratio, counter_limit, .sparse = true)                                                         \
    X(MAP, max_increase, counter_limit, .sparse = true)
DECLARE_RECORD(CaseLimits, case_limits, CASE_LIMITS)

/* All that a case or a kernel answers to. Only a harness's case has a `target`. */
typedef struct {
    const char *name, *benchmark, *target;
} CaseNames;

/* As in a spec's `cases`, except that a JSON string, with its quotes, is one whole name and no pattern. */
bool limits_glob_matches(const char *glob, CaseNames names);

/* Each limit is that of the matching entry with the most literal characters that sets it, and of several such
 * the strictest. NULL if no entry matches. `matched` has a flag for each entry, which this only sets. */
CaseLimits *limits_of_case(const GPtrArray *entries, CaseNames names, bool *matched);

/* A case's own limit, or else `usual`. `own` may be NULL. */
double limits_regression(const CaseLimits *own, double usual);
double limits_ratio(const CaseLimits *own, const char *metric, double usual);
double limits_increase(const CaseLimits *own, const char *metric, double usual);
