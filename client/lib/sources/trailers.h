/* What commits say of themselves to matrixd. */
#pragma once

#include "schema/util/json.h"

/* The globs of the `Matrix-Accept:` trailers of the commits that `revision` has and `baseline` lacks. There
 * are none unless the repository in `dir` has a history that joins the two. */
json_t *trailers_accepted(const char *dir, const char *baseline, const char *revision);
