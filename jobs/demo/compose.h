/* Index composition: the index of an indexed view of an indexed view. */
#pragma once

#include <stdint.h>

/* Sets out[i] to inner[outer[i]], or to -1 where outer[i] is negative, which means missing.
 *
 * Returns -1, or the first i at which outer[i] is out of range. In that case the elements of `out` before i
 * have been written, and the others have not. */
int64_t compose(int64_t *out, const int64_t *outer, int64_t rows, const int64_t *inner, int64_t inner_rows);
