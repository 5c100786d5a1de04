/* Cases: a benchmark with one value of each axis, named `gather[rows=32,dtype=int32]`. */
#pragma once

#include "schema/spec/spec.h"

typedef struct {
    char *axis, *text;
    bool is_integer;
} CaseValue;

typedef struct {
    char *name;
    char *benchmark;
    GArray *values; /* CaseValue */
} Case;

Case *case_new(const char *benchmark);
void case_add_value(Case *self, const char *axis, const char *text, bool is_integer);
/* Gives it a name that its values are no part of. Its benchmark is then what comes before any "[". */
void case_set_name(Case *self, const char *name);
void case_free(Case *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Case, case_free)
/* Whether the spec's axes admit a case that brings its own. An axis that the case lacks does not exclude it.
 */
bool case_fits_axes(const Case *self, const GPtrArray *axes);

const AxisValue *axis_find_value(const Axis *axis, const char *text);

/* An array that owns its cases. */
GPtrArray *cases_new(void);
double cases_per_benchmark(const GPtrArray *axes);
/* Appends a benchmark's cases, with the last axis varying fastest. */
void cases_expand(GPtrArray *cases, const char *benchmark, const GPtrArray *axes);
/* Keeps the cases whose name or benchmark matches a glob, or all if there are no globs. A glob that matches
 * nothing is an error. */
bool cases_select(GPtrArray *cases, const GPtrArray *globs, GError **error);
