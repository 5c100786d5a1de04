/* The element types of arrays in outcome files, in the order of mx_type. */
#pragma once

#include <stddef.h>

typedef enum { ELEMENT_BOOL, ELEMENT_SIGNED, ELEMENT_UNSIGNED, ELEMENT_FLOAT, ELEMENT_COMPLEX } ElementKind;

typedef struct {
    const char *name;
    ElementKind kind;
    size_t size_bytes;
} ElementType;

static const ElementType element_types[] = {
    { "bool", ELEMENT_BOOL, 1 },           { "int8", ELEMENT_SIGNED, 1 },
    { "uint8", ELEMENT_UNSIGNED, 1 },      { "int16", ELEMENT_SIGNED, 2 },
    { "uint16", ELEMENT_UNSIGNED, 2 },     { "int32", ELEMENT_SIGNED, 4 },
    { "uint32", ELEMENT_UNSIGNED, 4 },     { "int64", ELEMENT_SIGNED, 8 },
    { "uint64", ELEMENT_UNSIGNED, 8 },     { "float16", ELEMENT_FLOAT, 2 },
    { "bfloat16", ELEMENT_FLOAT, 2 },      { "float32", ELEMENT_FLOAT, 4 },
    { "float64", ELEMENT_FLOAT, 8 },       { "complex64", ELEMENT_COMPLEX, 8 },
    { "complex128", ELEMENT_COMPLEX, 16 },
};
enum { ELEMENT_N_TYPES = sizeof element_types / sizeof *element_types };
