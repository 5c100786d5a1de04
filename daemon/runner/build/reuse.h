/* Gives a cached build another checkout, if it used nothing in which the two differ.
 *
 * The build stays where it was made, and the checkout is changed around it. So whatever paths it has kept, as
 * in a virtual environment, an RPATH or an editable install, they lead to the new files. */
#pragma once

#include "daemon/runner/build/contents.h"

/* Why the entry's build does not hold for the checkout that was laid out in the variant's own entry; or NULL.
 */
char *reuse_find_obstacle(const char *entry, const PlacedVariant *placed, const Contents *wanted);
/* Moves what differs out of that checkout into the entry, which has been unsealed. */
bool reuse_revise(const char *entry, const PlacedVariant *placed, const Contents *wanted, GError **error);
