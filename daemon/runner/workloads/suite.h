/* What the suite that a variant runs has to do with the series that its results join. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Says in the report whether the variant was given another's suite, and sets its `suite_index`. `digest`
 * stands for the rest of its workload; the result stands for the whole suite too. */
char *suite_identify(Attempt *attempt, PlacedVariant *placed, const char *digest);

/* Lists the files that are a Python workload's, and not the project's, for matrix_worker/identity.py. That is
 * before any case can have written among them. `file_hashes` is keyed by the names of those that were sent.
 */
bool suite_write_listing(const PlacedVariant *placed, json_t *file_hashes, GError **error);
char *suite_listing_path(const PlacedVariant *placed);
