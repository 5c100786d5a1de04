/* How two outcomes differ, and what to say of it. */
#pragma once

#include "schema/util/base.h"

/* Either floats that are too far apart, or a difference that no tolerance covers. */
typedef struct {
    char *label;   /* the outermost part of its place */
    char *message; /* where it is, and both values */

    /* The rest is about floats. The items of a long list or map count as one output. */
    char *output; /* names them alike in every outcome of the case; NULL unless they are floats */
    const char *tolerance_key; /* of their type */
    bool is_narrow;            /* the type has 16 bits or fewer */
    size_t arrays;             /* how many differ; a scalar is one too */
    double absolute, relative; /* the largest errors; infinite where only one variant is finite */
    double magnitude;          /* of the reference's largest element that is not the same on both variants */
} Difference;

void parity_free_difference(void *data);
/* NULL if there are none. Otherwise the first that is not of floats, or else the first, with the errors. */
char *parity_describe(const GPtrArray *differences);
/* The same, and where only floats differ, the tolerance that would allow it or that none should. */
char *parity_explain(const GPtrArray *differences);
