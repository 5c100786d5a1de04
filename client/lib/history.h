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

/* Calls `visit` with each series that has values: with its steps, and on request its points, oldest commit
 * first. */
bool history_visit(Link *link, const SeriesFilter *filter, bool with_points,
                   void (*visit)(void *data, const SeriesHistory *series), void *data, GError **error);
