/* Asking the daemon for what a job has left. `job` is an id or a name. */
#pragma once

#include "client/lib/link.h"
#include "schema/report.h"

json_t *fetch_report_request(const char *job, bool with_samples);
Report *fetch_report(Link *link, const char *job, bool with_samples, GError **error);
/* Takes a request for a report or a comparison, and prints that as the daemon sent it, with any members that
 * this release does not know. Returns it without its cases or a sweep's jobs. */
Report *fetch_report_as_json(Link *link, json_t *request, FILE *out, GError **error);

/* Copies a job's "timeline", "outputs" or "artifacts", or the "backup", to `out`. */
bool fetch_file(Link *link, const char *op, const char *job, FILE *out, GError **error);
/* The same for a job's log, or those of a sweep's members; with `until_finished`, as they grow. */
bool fetch_logs(Link *link, const char *job, FILE *out, bool until_finished, GError **error);
