/* Each inner call starts from the result of the one before, across outer calls too. So an extra call cannot
 * hide in the shadow of its neighbours, and no sequence repeats for the branch predictor to learn: time is
 * proportional to the number of inner calls. Both sides run the same instructions; a plant is only data. */
#include "kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INNER_CALLS = 100, SPIKE_PERIOD = 10, SPIKE_FACTOR = 3 };
enum { LINE_WORDS = 8, TABLE_LINES = 2048, TABLE_WORDS = TABLE_LINES * LINE_WORDS };

typedef uint64_t Inner(const Work *work, uint64_t state);

struct Work {
    Inner *inner;
    unsigned steps, turn;
    unsigned inner_calls[SPIKE_PERIOD];
    unsigned rare_period, until_rare;
    uint64_t state, check;
    uint64_t *table; /* 128 KiB: more than a first-level cache, yet quick to fill in every round */
};

static uint64_t advance(uint64_t state)
{
    return state * 6364136223846793005U + 1442695040888963407U;
}

static uint64_t compute(const Work *work, uint64_t state)
{
    for (unsigned i = 0; i < work->steps; i++)
        state = advance(state ^ state >> 29);
    return state;
}

static uint64_t chase(const Work *work, uint64_t state)
{
    state %= TABLE_LINES;
    for (unsigned i = 0; i < work->steps; i++)
        state = work->table[state * LINE_WORDS];
    return state;
}

static uint64_t stream(const Work *work, uint64_t state)
{
    const uint64_t *line = work->table + (state >> 40) % (TABLE_LINES - work->steps) * LINE_WORDS;
    for (unsigned i = 0; i < work->steps; i++, line += LINE_WORDS)
        state += line[0] ^ line[LINE_WORDS / 2];
    return advance(state);
}

static uint64_t branchy(const Work *work, uint64_t state)
{
    for (unsigned i = 0; i < work->steps; i++) {
        state = advance(state);
        if (state >> 63) {
            /* Keeps the compiler from using a conditional move. */
            __asm__ __volatile__("" : "+r"(state));
            state ^= state >> 17;
        }
    }
    return state;
}

static uint64_t allocate(const Work *work, uint64_t state)
{
    for (unsigned i = 0; i < work->steps; i++) {
        volatile uint64_t *block = malloc(16 + (state >> 55));
        if (!block)
            abort();
        *block = advance(state);
        state = *block;
        free((void *)block);
    }
    return state;
}

/* The steps make an inner call last about 100 ns. */
static const struct Kind {
    const char *name;
    Inner *inner;
    unsigned steps;
    bool has_table;
} kinds[] = {
    { "compute", compute, 56, false }, { "chase", chase, 24, true },       { "stream", stream, 70, true },
    { "branchy", branchy, 18, false }, { "allocate", allocate, 7, false },
};

static const struct Kind *find_kind(const char *name)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    return NULL;
}

/* The lines form one cycle: a linear congruence with these constants has a full period. */
static uint64_t *table_new(void)
{
    uint64_t *table = aligned_alloc(LINE_WORDS * sizeof *table, TABLE_WORDS * sizeof *table);
    if (!table)
        abort();
    for (uint64_t i = 0; i < TABLE_WORDS; i++)
        table[i] = advance(i / LINE_WORDS) % TABLE_LINES;
    return table;
}

Work *work_new(const char *name, bool planted)
{
    char kind_name[16], plant[16];
    unsigned size;
    const struct Kind *kind =
        sscanf(name, "%15[^:]:%u:%15s", kind_name, &size, plant) == 3 ? find_kind(kind_name) : NULL;
    if (!kind) {
        fprintf(stderr, "\"%s\" is not a case: write KIND:SIZE:PLANT\n", name);
        exit(2);
    }
    Work *work = calloc(1, sizeof *work);
    if (!work)
        abort();
    work->inner = kind->inner;
    work->steps = kind->steps * (80 + size * 17 % 41) / 100;
    work->table = kind->has_table ? table_new() : NULL;
    for (int i = 0; i < SPIKE_PERIOD; i++)
        work->inner_calls[i] = INNER_CALLS + (planted ? (unsigned)atoi(plant) : 0);
    if (planted && strcmp(plant, "spike") == 0)
        work->inner_calls[SPIKE_PERIOD - 1] *= SPIKE_FACTOR;
    if (planted && strncmp(plant, "one_in_", strlen("one_in_")) == 0)
        work->until_rare = work->rare_period = (unsigned)atoi(plant + strlen("one_in_"));
    work->state = work->check = work->inner(work, advance(size));
    return work;
}

void work_free(Work *work)
{
    if (work)
        free(work->table);
    free(work);
}

void work_call(Work *work)
{
    uint64_t state = work->state;
    unsigned left = work->inner_calls[work->turn++ % SPIKE_PERIOD];
    if (work->rare_period && --work->until_rare == 0) {
        work->until_rare = work->rare_period;
        left += work->rare_period * INNER_CALLS / 4;
    }
    for (; left; left--)
        state = work->inner(work, state);
    work->state = state;
}

uint64_t work_check(const Work *work)
{
    return work->check;
}

void empty(void)
{
}
