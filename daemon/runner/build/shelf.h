/* Which entry of the build cache a variant gets. */
#pragma once

#include "daemon/runner/build/contents.h"

/* Locks an intact entry that holds the key, or else a vacant one for it. Returns the lock, or -1. */
int shelf_lock_entry(Attempt *attempt, const PlacedVariant *placed, const char *key, char **entry,
                     GError **error);
/* Finds a build that also holds for the checkout in the variant's vacant entry, and that no job is using.
 * Returns that entry, unsealed, with a lock in `*lock`; or NULL. */
char *shelf_take_reusable(Attempt *attempt, const PlacedVariant *placed, const char *key,
                          const Contents *wanted, int *lock);
