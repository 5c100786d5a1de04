/* The reports of a site's jobs, as reports/JOB.html. */
#pragma once

#include "client/lib/history.h"

typedef struct SiteReports SiteReports;

/* Finds which of the reports of `jobs`, an array of int64_t, the site in `dir` lacks, or has out of date. It
 * writes nothing, and fails if another file is in the way. It borrows its arguments. */
SiteReports *site_reports_plan(History *history, const GArray *jobs, const char *dir, const char *title,
                               GError **error);
void site_reports_free(SiteReports *reports);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SiteReports, site_reports_free)

/* One of those jobs' commits; or NULL. */
const Commit *site_reports_commit(const SiteReports *reports, const char *revision);
bool site_reports_write(const SiteReports *reports, Link *link, GError **error);
/* Removes the reports of other jobs. */
bool site_reports_prune(const SiteReports *reports, GError **error);
