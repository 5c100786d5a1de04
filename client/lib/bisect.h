/* Finds the commit that made a job's candidate slower or wrong, or else faster. */
#pragma once

#include "client/lib/link.h"
#include "schema/bisection.h"
#include "schema/submission.h"

/* `good` and `bad` are refs. It changes `submission` to suit the search. */
Bisection *bisect_between(Link *link, Submission *submission, const char *good, const char *bad,
                          GError **error);
/* Bisects between a finished job's baseline and its worst candidate, and adds the result to that job's
 * report. `cases` are globs, or NULL for the case that the job found worst. */
Bisection *bisect_job(Link *link, const char *job, char **cases, GError **error);
/* Adds a result to a job's report. Another user's job keeps its report as it is. */
void bisect_annotate(Link *link, int64_t job, const Bisection *result);
