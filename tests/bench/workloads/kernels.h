/* The native workloads, which matrixd and every peer measure alike.
 *
 * A case is named KIND:SIZE:PLANT. One call of it makes 100 calls of the kind's inner function. On the
 * planted side, PLANT is the number of extra inner calls, "spike" to triple every tenth call, or
 * "one_in_N" for every Nth call to add a quarter to the total. */
#ifndef BENCH_KERNELS_H
#define BENCH_KERNELS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Hidden, so that a shared library calls these directly, as a program does. */
#pragma GCC visibility push(hidden)

typedef struct Work Work;

/* Exits if the name is not a case. */
Work *work_new(const char *name, bool planted);
void work_free(Work *work);
void work_call(Work *work);

/* The result of the first inner call, which no plant changes. */
uint64_t work_check(const Work *work);

void empty(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
