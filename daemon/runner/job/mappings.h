/* The code that a variant's processes have loaded from files. It must be the same when timed as when
 * verified. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Adds what a process has loaded to the variant's `mappings`. */
void mappings_note(const PlacedVariant *placed, pid_t pid);
/* Fails if a library that each worker gets a copy of is not as it was for the variant's first. */
bool mappings_confirm_original(const PlacedVariant *placed, const char *path, GError **error);
/* Fails if a timing worker has loaded another library than the variant's verifying worker did. */
bool mappings_confirm(const PlacedVariant *placed, pid_t pid, GError **error);
