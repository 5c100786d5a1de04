/* Reading whole series from the daemon. */
#pragma once

#include "client/lib/cli.h"
#include "client/lib/link.h"

/* The options that select series. */
typedef struct {
    char *name, *cases, *variant, *device, *metric;
    GOptionEntry entries[6];
} SeriesFilter;

void series_filter_init(SeriesFilter *filter);
void series_filter_clear(SeriesFilter *filter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SeriesFilter, series_filter_clear)

/* Calls `visit` with each series that has values, as the `history` request gives it: with its `steps`, and on
 * request its `points`, oldest commit first. */
bool history_visit(Link *link, const SeriesFilter *filter, bool with_points,
                   void (*visit)(void *data, json_t *series), void *data, GError **error);
