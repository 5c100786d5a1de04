/* Keeps the files that a harness wrote beside $MATRIX_OUTPUT, for `matrixctl --artifacts`. */
#pragma once

#include "daemon/runner/harness/suite.h"

/* Appends the latest turn's files, as if they were in `subfolder`, which may be "". */
void outputs_keep(Journal *outputs, const Suite *suite, const PlacedVariant *placed, const char *subfolder);
