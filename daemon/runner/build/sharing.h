/* Jobs on other devices, and other shards, can be using the same builds. Only one of them runs in the cache
 * entries' own checkouts, and the others in copies. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Gives each placed variant folders that no other job writes to. */
bool sharing_keep_apart(Attempt *attempt, GError **error);
/* Whether another job has run on the variant's build since this stage began, as far as is known. */
bool sharing_took_place(const PlacedVariant *placed);
void sharing_remove_copies(const Attempt *attempt);
