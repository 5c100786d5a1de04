/* The variants' launchers: what each is shown of this host, and which image it runs. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Tries the variant's launcher on this host, sets its `launcher` and `image_sha256`, and records them. It
 * does nothing the second time, or if there is none. Call it before variant_place(). */
bool launchers_open(Attempt *attempt, PlacedVariant *placed, GError **error);
/* Fails if the variant's image has changed since. */
bool launchers_confirm(Attempt *attempt, const PlacedVariant *placed, GError **error);
/* A digest of what the launcher may have to do with what is compiled under it; NULL if none is open. */
char *launchers_digest(const PlacedVariant *placed);
