/* Whole series, in the order of their commits, with the steps in them. */
#pragma once

#include "daemon/store/series.h"

/* The texts are globs. */
#define HISTORY_REQUEST(X)                                                                                   \
    X(TEXT, name)                                                                                            \
    X(TEXT, case_name, .key = "case")                                                                        \
    X(TEXT, variant)                                                                                         \
    X(TEXT, device)                                                                                          \
    X(TEXT, metric)                                                                                          \
    X(BOOL, points)                                                                                          \
    X(BOOL, without_ab)                                                                                      \
    X(INT, after)
DECLARE_RECORD(HistoryRequest, history_request, HISTORY_REQUEST)

SeriesPage *history_page(Store *store, const HistoryRequest *request, GError **error);
