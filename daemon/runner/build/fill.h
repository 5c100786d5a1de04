/* Finds each variant an intact cache entry, or checks it out and builds it in a new one. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Places the variants, and records how each was built. */
bool fill_entries(Attempt *attempt, GError **error);
