/* Reading whole series from the daemon. */
#pragma once

#include "client/lib/cli.h"
#include "schema/series.h"

/* The options that select series. */
typedef struct {
    const char *name, *cases, *variant, *device, *metric;
} SeriesFilter;

#define SERIES_OPTIONS(filter)                                                                               \
    TEXT_OPTION("name", &(filter).name, "Jobs with this name", "GLOB"),                                      \
        TEXT_OPTION("case", &(filter).cases, "These cases, or all of a benchmark's", "GLOB"),                \
        TEXT_OPTION("variant", &(filter).variant, "These variants", "GLOB"),                                 \
        TEXT_OPTION("device", &(filter).device, "These device models", "GLOB"),                              \
        TEXT_OPTION("metric", &(filter).metric, "These metrics, instead of each case's main one", "GLOB")

/* Commits get the tags that the daemon has, and those now in the checkouts which it names. */
typedef struct History History;

History *history_new(Link *link);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* A site has each series' points too, oldest commit first, and `ab` runs only if the filter has a name. */
typedef enum { HISTORY_FOR_STEPS, HISTORY_FOR_SITE } HistoryUse;

/* Calls `visit` with each series that has values, and its steps. */
bool history_visit(History *history, const SeriesFilter *filter, HistoryUse use,
                   void (*visit)(void *data, const SeriesHistory *series), void *data, GError **error);
/* After a visit: the ReportStamp of each of `jobs`, an array of int64_t. */
GPtrArray *history_stamps(History *history, const GArray *jobs, GError **error);
