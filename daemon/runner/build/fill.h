/* Finds each variant an intact cache entry, or checks it out and builds it in a new one. */
#pragma once

#include "daemon/runner/build/claims.h"

/* Places the variants, and records how each was built. `keys` gets their keys, in order. */
bool fill_entries(Attempt *attempt, Claims *claims, GPtrArray *keys, GError **error);
