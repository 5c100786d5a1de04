/* Finds the commit that made a job's candidate slower, or wrong. */
#pragma once

#include "client/lib/link.h"

/* Bisects between a finished job's baseline and its worst candidate, and adds the result to that job's
 * report. `cases` are globs, or NULL for the cases that the job found worst. The result has `revision`, which
 * is null unless one commit is to blame. */
json_t *bisect_job(Link *link, const char *job, char **cases, GError **error);
