/* A site in the making: series go in one at a time, and pages come out. */
#pragma once

#include "client/lib/history.h"

#define SITE_COUNTS(X) X(INT, cases) X(INT, series) X(INT, steps)
DECLARE_RECORD(SiteCounts, site_counts, SITE_COUNTS)

typedef struct Site Site;

Site *site_new(const char *title);
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)

/* `series` must have its points. */
void site_add(Site *site, const SeriesHistory *series);
const SiteCounts *site_count(const Site *site);
/* Replaces the pages of any site that is in `dir`, and fetches the reports that it lacks. Fails, having
 * changed nothing, if another file is in the way. */
bool site_write(const Site *site, History *history, Link *link, const char *dir, GError **error);
