/* What it takes for two outcomes to agree. */
#pragma once

#include "schema/spec/tolerance.h"

typedef struct {
    Tolerance rtol, atol;
    const char *reference_name, *other_name;
    /* The reference was written by hand: numbers are compared by value whatever their type, plain data
     * stands for an object's content, and only the labels that it has are looked at. */
    bool is_expectation;
    GHashTable *ignored; /* a set of labels that are left out; may be NULL */
} ParityRule;
