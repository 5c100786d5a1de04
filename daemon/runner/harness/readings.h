/* Reads what one run of a harness wrote. */
#pragma once

#include "daemon/runner/harness/suite.h"

/* Makes $MATRIX_OUTPUT the variant's latest run. A missing, empty or unreadable file is a CASE_ERROR. With
 * `first`, what the file says of the variant's environment is recorded. */
bool readings_load(Suite *suite, const PlacedVariant *placed, bool first, GError **error);

/* The steps of that, for a round of several processes. `name` is what a message calls the file. */
ResultFile *readings_read(const char *path, const char *name, GError **error);
void readings_describe(const Suite *suite, const PlacedVariant *placed, ResultFile *file);
/* Takes the file, which lasts as long as the variant's latest run, and returns its ResultCases. */
const GPtrArray *readings_hold(Suite *suite, const PlacedVariant *placed, ResultFile *file);
/* What the job calls one of the harness's cases; NULL if the suite's axes leave it out. */
Case *readings_name(const Suite *suite, const Case *own);
/* These set what the latest run says of a case. `reading` is of a file that is held. */
void readings_set(Suite *suite, const PlacedVariant *placed, const Case *id, ResultCase *reading);
void readings_set_error(Suite *suite, const PlacedVariant *placed, const Case *id, const char *problem);
