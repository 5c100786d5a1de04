/* What a build depends on. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Keys that differ only in the checkout and `files` start with this many equal characters. */
enum { KEY_FAMILY_LENGTH = 12 };

/* The versions of the compilers and the interpreter that a variant's build would find. */
json_t *build_toolchain(const PlacedVariant *placed);
/* A digest of every input of a variant's build. `files` has the hashes of the spec's `files`; `toolchain` is
 * from build_toolchain(). Call it before variant_place(). */
char *build_key(const PlacedVariant *placed, json_t *files, json_t *toolchain);
/* A digest of what, besides its build, decides what the variant's workload puts in MATRIX_CACHE. */
char *build_key_of_workload(const PlacedVariant *placed);
