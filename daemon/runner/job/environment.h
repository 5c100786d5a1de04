/* The variables that a variant's templates and processes get. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* A template with the spec's and the built-in variables replaced. Folders stay symbolic until
 * variant_place(). */
char *variant_expand(const PlacedVariant *placed, const char *template);
/* A template that names a file, as an absolute path. */
char *variant_expand_path(const PlacedVariant *placed, const char *template);

/* The variant's own `env`, expanded. */
json_t *variant_own_env(const PlacedVariant *placed);
/* The variables that the build gets because its command names them. */
json_t *variant_build_variables(const PlacedVariant *placed);
GStrv variant_build_environment(const PlacedVariant *placed);
/* For the check and the workload. */
GStrv variant_environment(const PlacedVariant *placed);
/* The folder that holds its JIT caches for this job, once a library has made one. */
char *variant_jit_caches(const PlacedVariant *placed);
/* Takes its environment, and returns one with those in another folder. One that the spec places stays. */
GStrv environ_move_jit_caches(GStrv env, const PlacedVariant *placed, const char *folder);
/* The variant's `env`, and inherited variables that are known to affect speed. Secrets are withheld. */
json_t *variant_describe_env(const PlacedVariant *placed);
/* `globs` ends with NULL. */
bool variable_matches(const char *name, const char *const *globs);
