/* The commits of a range, and the order in which to measure them. */
#pragma once

#include "schema/util/lists.h"

/* `range` is OLD..NEW, or one ref for all that leads to it. Returns Pairs of a hash and its subject, along
 * first parents and oldest first. An empty range is an error. */
GPtrArray *range_list(const char *source, const char *range, GError **error);

/* At most `wanted` of the places below `count`, as guint: the last, the first, the middle, the quarters and
 * so on. So a larger `wanted` only adds to them. */
GArray *range_coarse_to_fine(guint count, guint wanted);
