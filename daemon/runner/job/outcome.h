/* Outcomes: everything that one call of a case left behind, as a worker wrote it to a file.
 *
 * A value is a header line, then its content:
 *
 *   none                       nothing
 *   text SIZE, bytes SIZE      SIZE bytes
 *   integer SIZE               the same, in hexadecimal, for one that is too large for an array
 *   array TYPE DIM...          the elements, row by row, in the host's byte order; no DIM is a scalar
 *   array TYPE:NAME DIM...     the same, for elements of the type NAME that were converted to TYPE
 *   list COUNT                 COUNT values
 *   map COUNT                  COUNT pairs of a text and a value
 *
 * A file is one map, whose keys are the labels that a mismatch names. */
#pragma once

#include "daemon/worker/element.h"
#include "schema/util/base.h"

typedef enum {
    VALUE_NONE,
    VALUE_TEXT,
    VALUE_BYTES,
    VALUE_INTEGER,
    VALUE_ARRAY,
    VALUE_LIST,
    VALUE_MAP
} ValueKind;

typedef struct Value {
    ValueKind kind;
    const char *data; /* not aligned */
    size_t size_bytes;
    const ElementType *type; /* how the elements are stored */
    const char *type_name;   /* what they were in the workload */
    size_t dimensions;
    const size_t *shape;
    size_t count;        /* of an array's elements, a list's items or a map's pairs */
    struct Value *items; /* of a map: key, value, key, value... */
} Value;

typedef struct Outcome Outcome;

Outcome *outcome_load(const char *path, GError **error);
Outcome *outcome_parse(GBytes *bytes, GError **error);
void outcome_free(Outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)
const Value *outcome_root(const Outcome *outcome);

/* An element of an array; `part` 1 is the imaginary part. Exact for every type. */
long double value_number(const Value *array, size_t index, int part);
