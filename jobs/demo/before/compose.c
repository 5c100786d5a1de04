#include "compose.h"

int64_t compose(int64_t *out, const int64_t *outer, int64_t rows, const int64_t *inner, int64_t inner_rows)
{
    for (int64_t i = 0; i < rows; i++) {
        if (outer[i] < 0)
            out[i] = -1;
        else if (outer[i] >= inner_rows)
            return i;
        else
            out[i] = inner[outer[i]];
    }
    return -1;
}
