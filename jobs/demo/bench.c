/* The demo's workload. It is sent with the job, so both revisions are measured by the same code. */
#include <matrix/workload.h>
#include <string.h>

#include "compose.h"

enum { INNER_ROWS = 1024 };

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

MX_BENCH(compose)
{
    int64_t rows = mx_axis_int(mx, "rows");
    const char *input = mx_axis_str(mx, "input");
    int64_t *outer = mx_buffer(mx, "outer", MX_INT64, rows, MX_IN);
    int64_t *inner = mx_buffer(mx, "inner", MX_INT64, INNER_ROWS, MX_IN);
    int64_t *out = mx_buffer(mx, "out", MX_INT64, rows, MX_OUT);

    uint64_t state = mx_seed(mx);
    int has_missing = strcmp(input, "missing") == 0;
    for (int64_t i = 0; i < INNER_ROWS; i++)
        inner[i] = (int64_t)next_random(&state);
    for (int64_t i = 0; i < rows; i++)
        outer[i] = has_missing && next_random(&state) % 2 ? -1 : (int64_t)(next_random(&state) % INNER_ROWS);
    if (strcmp(input, "out_of_range") == 0)
        outer[rows / 2] = INNER_ROWS;

    while (mx_next(mx)) {
        int64_t bad = compose(out, outer, rows, inner, INNER_ROWS);
        if (bad >= 0)
            mx_error(mx, "index out of range", bad, outer[bad]);
    }
}
