#include "compose.h"

/* A plausible optimisation: check the range first, so that the main loop needs no branch. It pays where
 * missing values make branches unpredictable, costs a second pass where they do not, and breaks the promise
 * about what has been written before an error. */
int64_t compose(int64_t *out, const int64_t *outer, int64_t rows, const int64_t *inner, int64_t inner_rows)
{
    for (int64_t i = 0; i < rows; i++)
        if (outer[i] >= inner_rows)
            return i;
    for (int64_t i = 0; i < rows; i++) {
        int64_t missing = -(int64_t)(outer[i] < 0);
        out[i] = inner[outer[i] & ~missing] | missing;
    }
    return -1;
}
