/* A value in an outcome. Its parts are views, which last as long as the outcome. */
#pragma once

#include "daemon/worker/element.h"
#include "schema/util/base.h"

/* outcome.h describes each. */
typedef enum {
    VALUE_NONE,
    VALUE_TEXT,
    VALUE_BYTES,
    VALUE_INTEGER,
    VALUE_ARRAY,
    VALUE_SPARSE,
    VALUE_LIST,
    VALUE_MAP,
    VALUE_LISTS,
    VALUE_CHOICES,
    VALUE_RECORDS,
    VALUE_OBJECT,
    VALUE_LABELLED,
    VALUE_CONVERTED,
} ValueKind;

/* The items of an object, and of a labelled or converted value. */
enum { OBJECT_TITLE, OBJECT_FACTS, OBJECT_CONTENT, OBJECT_N_ITEMS };

typedef struct Value {
    ValueKind kind;
    const char *data; /* not aligned; an object's is all that was written for it */
    size_t size_bytes;
    const ElementType *type; /* how the elements are stored */
    const char *type_name;   /* what they were in the workload */
    size_t dimensions;
    size_t length;             /* of a sequence, or how many pairs a map has */
    const size_t *inner_shape; /* of an array's dimensions after the first */
    size_t count;              /* of the elements in `data` */
    const struct Value *items; /* of a map: key, value, key, value... */
    /* Where each of `lists` starts, where each of `choices` is in its column, or where in a sparse array each
     * element belongs. */
    const size_t *positions;
    bool is_row; /* of records: each item, or value of the map, is a whole column */
    size_t row;  /* which one; of records, their first */
} Value;

bool value_has_elements(const Value *value);
bool value_is_object(const Value *value);
/* Whether it has items by number. A sparse array has none. */
bool value_is_sequence(const Value *value);
Value value_item(const Value *sequence, size_t index);

const Value *value_key(const Value *map, size_t index);
Value value_entry(const Value *map, size_t index);
/* The index of a key, or the map's length. The search starts at `hint`. */
size_t value_find(const Value *map, const char *key, size_t size_bytes, size_t hint);

bool value_is_floating(const Value *array);
/* The size of a real element, or of half a complex one. */
size_t value_number_bytes(const Value *array);
size_t value_extent(const Value *array, size_t dimension);
/* An element of an array; `part` 1 is the imaginary part. Exact for every type. */
long double value_number(const Value *array, size_t index, int part);
