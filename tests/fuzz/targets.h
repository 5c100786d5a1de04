/* The parsers that are fuzzed. */
#pragma once

#include "schema/util/base.h"

typedef struct {
    const char *name;
    bool (*feed)(const GString *input, GError **error);
    const char *const *samples; /* ends with NULL */
    bool is_binary;             /* its parts are found by their offsets, so mutations must not move them */
} Target;

/* Ends with a NULL name. */
extern const Target targets[];
