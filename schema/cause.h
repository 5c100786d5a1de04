/* Why a case changed: the members of a report's row that say so. docs/causes.md describes them. */
#pragma once

#include "schema/record.h"

/* On the baseline, and on the row's variant. */
#define COUNT_PAIR(X) X(MAYBE_INT, baseline) X(MAYBE_INT, value)
DECLARE_RECORD(CountPair, count_pair, COUNT_PAIR)
#define NUMBER_PAIR(X) X(NUMBER, baseline) X(NUMBER, value)
DECLARE_RECORD(NumberPair, number_pair, NUMBER_PAIR)
#define SHAPE_PAIR(X) X(INTS, baseline) X(INTS, value)
DECLARE_RECORD(ShapePair, shape_pair, SHAPE_PAIR)

typedef enum { CULPRIT_FUNCTION, CULPRIT_KERNEL } CulpritKind;
static const char *const culprit_kind_names[] = { "function", "kernel", NULL };

/* Times are per call, and the bounds are those of a 95% interval. */
#define CAUSE(X)                                                                                             \
    X(WORD, kind, CulpritKind, culprit_kind_names, CULPRIT_FUNCTION)                                         \
    X(TEXT, name)                                                                                            \
    X(TEXT, file)                                                                                            \
    X(MAYBE_INT, line)                                                                                       \
    X(NUMBER, delta_ns)                                                                                      \
    X(NUMBER, low_ns)                                                                                        \
    X(NUMBER, high_ns)                                                                                       \
    X(RECORD, time_ns, NumberPair, number_pair)                                                              \
    X(RECORD, calls, CountPair, count_pair) /* or launches */                                                \
    X(MAYBE_BOOL, touched)                  /* its source differs between the variants */                    \
    X(TEXT, library, .sparse = true)                                                                         \
    X(TEXT, replaces, .sparse = true) /* the baseline's function that it is compared with, if not its own */ \
    X(TEXT, within, .sparse = true)   /* others' code that it calls, where most of the change is spent */    \
    X(TEXT, hint, .sparse = true)     /* how to learn more */                                                \
    X(RECORD, grid, ShapePair, shape_pair, .sparse = true)                                                   \
    X(RECORD, block, ShapePair, shape_pair, .sparse = true)
DECLARE_RECORD(Cause, cause, CAUSE)

/* A function at the end of one path of calls, with all that it calls there. Times are per call. */
#define FLAME(X)                                                                                             \
    X(TEXT, name)                                                                                            \
    X(TEXT, file, .sparse = true) /* or its library */                                                       \
    X(MAYBE_INT, line, .sparse = true)                                                                       \
    X(INT, depth)                                                                                            \
    X(NUMBER, baseline_ns)                                                                                   \
    X(NUMBER, value_ns)                                                                                      \
    X(NUMBER, low_ns) /* of the difference */                                                                \
    X(NUMBER, high_ns)                                                                                       \
    X(BOOL, changed) /* beyond noise, given how many were compared */
DECLARE_RECORD(Flame, flame, FLAME)

/* `flames` has each caller ahead of its callees, and starts with the whole call, at depth 0. */
#define ROW_PROFILE(X)                                                                                       \
    X(TEXT, why) /* it names no function; otherwise NULL */                                                  \
    X(INT, rounds)                                                                                           \
    X(INT, samples)                                                                                          \
    X(LIST, flames, flame, .sparse = true)
DECLARE_RECORD(RowProfile, row_profile, ROW_PROFILE)

/* Puts first those that explain the most of a change of that sign. */
void causes_sort(GPtrArray *causes, bool slower);
