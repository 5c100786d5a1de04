/* Compares the elements of two arrays of one shape. */
#pragma once

#include "daemon/runner/job/rule.h"
#include "daemon/runner/job/value.h"

typedef struct {
    size_t first, furthest, differing; /* of those that are out of tolerance */
    double absolute, relative, magnitude;
} Errors;

/* Two arrays with an element for each place that either stores. Where both were sparse, `positions` says
 * which places those are. */
typedef struct {
    Value reference, other;
    GPtrArray *allocations;
} Aligned;

Aligned elements_align(const Value *reference, const Value *other);
void elements_clear_aligned(Aligned *aligned);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Aligned, elements_clear_aligned)

/* Returns how far apart two elements are, and sets `*size` to the reference's. */
long double elements_distance(const ParityRule *rule, const Value *reference, const Value *other,
                              size_t index, long double *size);
Errors elements_errors(const ParityRule *rule, const Value *reference, const Value *other);
/* Whether the type had 16 bits or fewer in the workload. */
bool elements_are_narrow(const Value *array);
