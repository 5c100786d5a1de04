/* libmatrix-doctor.so: the workload that `matrixctl doctor` compares with itself. Each benchmark takes about
 * 10 µs, and leans on another part of the machine. */
#include <stdlib.h>

#include "schema/matrix/workload.h"

static uint64_t advance(uint64_t state)
{
    return state * 6364136223846793005U + 1442695040888963407U;
}

MX_BENCH(arithmetic)
{
    volatile uint64_t state = 1;
    while (mx_next(mx)) {
        uint64_t value = state;
        for (int i = 0; i < 5000; i++)
            value = advance(value ^ value >> 29);
        state = value;
    }
}

MX_BENCH(memory)
{
    enum { LINES = 2048, LINE_WORDS = 8 };
    uint64_t *table = mx_buffer(mx, "table", MX_UINT64, LINES * LINE_WORDS, MX_IN);
    for (uint64_t line = 0; line < LINES; line++)
        table[line * LINE_WORDS] = advance(line) % LINES;
    volatile uint64_t at = 0;
    while (mx_next(mx))
        for (int i = 0; i < LINES; i++)
            at = table[at * LINE_WORDS];
}

MX_BENCH(allocation)
{
    while (mx_next(mx)) {
        for (size_t i = 0; i < 700; i++) {
            void *volatile block = malloc(16 + i);
            free(block);
        }
    }
}

/* On a GPU, this is the cost of the events and the fence alone. */
MX_BENCH(nothing)
{
    while (mx_next(mx))
        continue;
}
