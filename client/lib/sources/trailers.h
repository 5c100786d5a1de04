/* What commits say of themselves to matrixd. */
#pragma once

#include "schema/util/lists.h"

/* The globs of the `Matrix-Accept:` trailers of the commits that `revision` has and `baseline` lacks. There
 * are none unless the repository in `dir` has a history that joins the two. */
GPtrArray *trailers_accepted(const char *dir, const char *baseline, const char *revision);
