/* History: measured values, newest first, read one at a time. */
#pragma once

#include "daemon/store/store.h"
#include "schema/series.h"

/* A `results` request, apart from its job. The texts are globs. */
#define RESULTS_FILTER(X)                                                                                    \
    X(TEXT, name)                                                                                            \
    X(TEXT, case_name, .key = "case")                                                                        \
    X(TEXT, variant)                                                                                         \
    X(TEXT, metric)                                                                                          \
    X(TEXT, device)                                                                                          \
    X(TEXT, revision)                                                                                        \
    X(MAYBE_INT, since)                                                                                      \
    X(INT, limit)                                                                                            \
    X(BOOL, latest)
DECLARE_RECORD(ResultsFilter, results_filter, RESULTS_FILTER)

typedef struct Results Results;

/* `job` is 0 for all. The store must outlive the query. */
Results *results_open(Store *store, const ResultsFilter *filter, int64_t job, GError **error);
/* Sets `*row` to the next, which lasts until the next call, or to NULL at the end. */
bool results_next(Results *results, const MeasuredValue **row, GError **error);
void results_free(Results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Results, results_free)
