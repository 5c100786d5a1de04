/* The facts that are stored with results, so that a number can be traced to what produced it. */
#pragma once

#include "daemon/runner/job/environment.h"

char *provenance_cpu_model(void);
/* Host, CPU, kernel and load, now. */
json_t *provenance_host(void);
double provenance_load(void);

/* The SHA-256 of each file at or under `names` in `root`, by its relative path. */
json_t *provenance_hash_files(const char *root, const GPtrArray *names, GError **error);
/* The SHA-256 of each shared library that a process has loaded from the variant's own folders or its
 * packages. It calls mappings_note(). */
json_t *provenance_libraries(const PlacedVariant *placed, pid_t pid);
/* The SHA-256 of a JSON value. */
char *provenance_digest(const json_t *value);
