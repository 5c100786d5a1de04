/* A report on two stored jobs. */
#pragma once

#include "daemon/store/store.h"
#include "schema/report.h"

/* A `compare` request, apart from its jobs. */
#define COMPARE_OPTIONS(X)                                                                                   \
    X(TEXTS, across)                                                                                         \
    X(TEXTS, variants)                                                                                       \
    X(TEXTS, accept)                                                                                         \
    X(TEXT, metric)                                                                                          \
    X(WORD, better, Better, better_names, BETTER_UNKNOWN)                                                    \
    X(NUMBER, threshold)                                                                                     \
    X(NUMBER, max_regression)                                                                                \
    X(WORD, unsure, Gate, gate_names, GATE_INCOMPLETE)                                                       \
    X(WORD, lost, Gate, gate_names, GATE_INCOMPLETE)
DECLARE_RECORD(CompareOptions, compare_options, COMPARE_OPTIONS)

typedef struct Comparison Comparison;

/* Jobs that are unlike in a way that the options do not allow are an ERROR_INPUT. The store must outlive the
 * comparison. */
Comparison *comparison_new(Store *store, int64_t baseline, int64_t job, const CompareOptions *options,
                           GError **error);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

/* All of the report but its cases and its summary. */
const Report *comparison_head(const Comparison *comparison);
/* A list of the row at that position, which is empty past the last. */
GPtrArray *comparison_rows(const Comparison *comparison, int64_t position, GError **error);
