/* Compares two outcomes. */
#pragma once

#include "daemon/runner/job/outcome.h"
#include "schema/tolerance.h"

typedef struct {
    Tolerance rtol, atol;
    const char *reference_name, *other_name;
    /* The reference was written by hand: numbers are compared by value whatever their type, and only the
     * labels that it has are looked at. */
    bool is_expectation;
    json_t *ignored; /* a set of labels that are left out; may be NULL */
} ParityRule;

/* Either floats that are too far apart, or a difference that no tolerance covers. */
typedef struct {
    char *label;   /* the outermost part of its place */
    char *message; /* where it is, and both values */

    /* The rest is about floats. The items of a long list or map count as one output. */
    char *output; /* names them alike in every outcome of the case; NULL unless they are floats */
    const char *tolerance_key; /* of their type */
    bool is_narrow;            /* the type has 16 bits or fewer */
    size_t arrays;             /* how many differ; a scalar is one too */
    double absolute, relative; /* the largest errors; infinite where only one side is finite */
    double magnitude;          /* of the reference's largest element that is not the same on both sides */
} Difference;

void parity_free_difference(void *data);

/* Every difference, in order, except that one which is not of floats ends the search of its label. */
GPtrArray *parity_differences(const ParityRule *rule, const Outcome *reference, const Outcome *other);
/* The same for two files. */
GPtrArray *parity_differences_of_files(const ParityRule *rule, const char *reference_path,
                                       const char *other_path, GError **error);
/* NULL if there are none. Otherwise the first that is not of floats, or else the first, with the errors. */
char *parity_describe(const GPtrArray *differences);
