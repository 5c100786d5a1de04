/* The code that a variant's processes have loaded from files. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Adds what a process has loaded to the code that the variant was verified with. */
void mappings_note(const PlacedVariant *placed, pid_t pid);
bool mappings_have(const PlacedVariant *placed, const char *path);
/* The paths of that code, ending with NULL. Free the array; the strings are borrowed. */
const char **mappings_paths(const PlacedVariant *placed);
/* Deprecated: use the three above. By path, a stamp of each file that the process runs code from. It changes
 * when the file is written again.
 */
json_t *mappings_read(pid_t pid);
/* Fails if a library that each worker gets a copy of is not as it was for the variant's first. */
bool mappings_confirm_original(const PlacedVariant *placed, const char *path, GError **error);
/* Fails if a timing worker has loaded another library than the variant's verifying worker did. */
bool mappings_confirm(const PlacedVariant *placed, pid_t pid, GError **error);
