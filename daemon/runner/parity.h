/* Compares two outcomes. */
#pragma once

#include "daemon/runner/outcome.h"
#include "schema/util/json.h"

typedef struct {
    double rtol, atol;
    const char *reference_name, *other_name;
    /* The reference was written by hand: numbers are compared by value whatever their type, and only the
     * labels that it has are looked at. */
    bool is_expectation;
    json_t *ignored; /* a set of labels that are left out; may be NULL */
    bool learn;      /* add every label that differs to that set */
} ParityRule;

/* NULL if they agree. Otherwise the first difference: where it is, and both values. */
char *parity_compare(const ParityRule *rule, const Outcome *reference, const Outcome *other);
