/* Lumps: the rare slow calls that a median hides, such as rehashes, flushes and collections. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A few calls in a row. */
typedef struct {
    double wall_ns;
    double own_ns; /* without what other processes took; negative if that is not known */
    bool switched; /* another process had the CPU since the last slice ended */
} Slice;

typedef struct {
    double ns, squares; /* of what slow slices took beyond a usual one */
} Excess;

/* A tally over slices. It starts as zeros. */
typedef struct {
    double calls, total_ns;
    Excess all;
    Excess large; /* too large for an interrupt */
} Lumps;

/* What a slice takes without a lump. */
double lumps_usual_ns(const double *slices_ns, size_t count);
void lumps_add_one(Lumps *lumps, double slice_ns, double usual_ns, double calls);
/* Consecutive slices, by wall time or by their own where that is known. Each is held against its neighbours,
 * so a machine that changes speed makes no lumps. */
void lumps_add(Lumps *lumps, const Slice *slices, size_t count, double calls_per_slice, bool by_own_time);

/* What they add to the mean call. */
double lumps_per_call_ns(const Lumps *lumps);
/* The calls from one to the next, going by those that weigh most; 0 if there are none. */
double lumps_period(const Lumps *lumps);

/* For own time: whether they take more of it than the machine's do, and whether they also are too many to be
 * accidents. `other` is another variant's tally, which shows what the machine's take; it may be empty. */
bool lumps_matter(const Lumps *lumps, const Lumps *other);
bool lumps_recur(const Lumps *lumps, const Lumps *other);
/* For wall time, which other processes make lumpy on both variants: whether the two differ by enough to
 * matter, and whether also by more than chance. */
bool lumps_seem_to_differ(const Lumps *a, const Lumps *b);
bool lumps_differ(const Lumps *a, const Lumps *b);
