/* Reads what one run of a harness wrote. */
#pragma once

#include "daemon/runner/harness/suite.h"

/* Makes $MATRIX_OUTPUT the variant's latest run. A missing, empty or unreadable file is a CASE_ERROR. With
 * `first`, what the file says of the variant's environment is recorded. */
bool readings_load(Suite *suite, const PlacedVariant *placed, bool first, GError **error);
