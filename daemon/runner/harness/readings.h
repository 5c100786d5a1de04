/* What one run of a harness reported, under the names that its cases have in this job. */
#pragma once

#include "daemon/runner/harness/suite.h"

/* Reads $MATRIX_OUTPUT into an object. For each case's name it has `benchmark`, `axes`, `parity`, `detail`,
 * `figures` (each a number, or a string that says why there is none), their `units`, and which way the job's
 * metric is `better`. A missing, empty or unreadable file is a CASE_ERROR. With `first`, what the file says
 * of the variant's environment is recorded. */
json_t *readings_load(Suite *suite, const PlacedVariant *placed, bool first, GError **error);
