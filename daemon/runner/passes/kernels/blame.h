/* Which kernels' times changed, from traces of paired rounds. docs/kernels.md has the rule. */
#pragma once

#include "daemon/gpu/trace.h"
#include "schema/cause.h"

#define BLAME_IDLE "(idle gaps between kernels)"
#define BLAME_COPIES "(memory copies)"
#define BLAME_FILLS "(memory fills)"

/* What the GPU did in one round of one variant. */
typedef struct KernelRound KernelRound;

KernelRound *kernel_round_new(void);
void kernel_round_free(void *round);
/* Adds a block of so many calls. */
void kernel_round_add(KernelRound *round, const Trace *trace, int64_t calls);

typedef struct {
    double threshold; /* the job's: a kernel must change by half of it */
    double change_ns; /* of the case, which the causes must be a fair part of; or 0 */
    bool with_idle;
} BlameRule;

/* Appends a Cause for each of the largest changes that are beyond noise. Each list is of KernelRound, by
 * round, with NULL for one that was not traced. */
void blame_kernels(const GPtrArray *baseline, const GPtrArray *own, const BlameRule *rule, GPtrArray *causes);
