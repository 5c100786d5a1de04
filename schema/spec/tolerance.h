/* A tolerance of parity, which may differ by element type. */
#pragma once

#include "schema/spec/field.h"

enum { TOLERANCE_N_TYPES = 13 };

typedef struct {
    double usual;
    struct {
        bool given;
        double value;
    } by_type[TOLERANCE_N_TYPES];
} Tolerance;

/* Reads a number, or a map from element types and "default" to numbers. */
bool tolerance_read(const Fields *fields, const Node *map, const char *key, Tolerance *tolerance,
                    GError **error);
/* The key that a spec has for an element type: "float8" for "float8_e4m3fn", and "default" if it has none. */
const char *tolerance_key(const char *type_name);
double tolerance_of(const Tolerance *tolerance, const char *type_name);
bool tolerance_is_zero(const Tolerance *tolerance);
/* An object of the types that have a value of their own, or NULL if none has. */
json_t *tolerance_describe_types(const Tolerance *tolerance);
