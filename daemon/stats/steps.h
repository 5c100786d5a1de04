/* Finds the lasting changes of level in a series. docs/history.md explains the rule. */
#pragma once

#include "schema/util/base.h"

typedef struct {
    size_t index;         /* of the first value after it */
    double before, after; /* the medians on either side */
    bool is_sharp;        /* most of it is at `index`, and noise could not have moved it there */
} Step;

/* The steps, in order. */
GArray *steps_find(const double *values, size_t count);
