/* The files of a cache entry that have been edited since its build. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Starts an empty list. */
bool edited_begin(const char *entry, GError **error);
/* `names` are paths from the entry. */
bool edited_add(const char *entry, const GPtrArray *names, GError **error);
/* The first few, as the user names them; NULL if the entry has never been given another checkout. */
json_t *edited_describe(const char *entry);

/* Puts the file at `from` in the place of `to`, dated later than that and than all that was made from it. */
bool edited_replace(const char *from, const char *to, GError **error);
/* Gives each such file one date on all of the job's variants, as other sources have. */
void edited_align_dates(const Attempt *attempt);
/* Has the report say which builds were reused. */
void edited_report(Attempt *attempt);
