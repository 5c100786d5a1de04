/* $MATRIX_OPEN_CASES, which tells a harness the cases that it still has to report. */
#pragma once

#include "daemon/runner/harness/suite.h"

/* Writes the harness's own names of the suite's open cases, one a line, and returns the file's path. */
char *open_cases_write(const Suite *suite, GError **error);
