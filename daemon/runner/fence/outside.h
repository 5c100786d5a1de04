/* What a cache entry's build read and wrote outside its own folders. */
#pragma once

#include "daemon/runner/fence/territory.h"
#include "daemon/runner/job/footprint.h"

typedef struct Outside Outside;

/* Adds to the cache entry's record what a build command did, which began at `started_ns` by the calendar. */
bool outside_record(const PlacedVariant *placed, const Footprint *footprint, const Territory *territory,
                    int64_t started_ns, GError **error);

/* A cache entry that had no build has an empty one. */
Outside *outside_load(const char *cache_entry);
void outside_free(Outside *outside);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outside, outside_free)

/* Why the build cannot be trusted, or NULL: something that it read, or code that it installed, has changed;
 * or it ran a program whose inputs are not known, such as a static one. */
char *outside_find_staleness(const Outside *outside);
/* A file that both builds read, and found different; or NULL. */
const char *outside_find_conflict(const Outside *first, const Outside *second);
bool outside_has_output(const Outside *outside, const char *path);
bool outside_output_has_changed(const Outside *outside, const char *path);
/* Whether the build read the file at that path from the top of its checkout. */
bool outside_has_source(const Outside *outside, const char *name);
