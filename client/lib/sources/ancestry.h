/* Where a commit stands in history. Dates alone will not do: a commit can be dated before its parent. */
#pragma once

#include "schema/submission.h"

/* Adds to a pin its revision's `parent`, and its `ordinal`: its date, moved past the ordinals of its parents.
 */
void ancestry_describe(Pin *pin, const char *dir);
