/* Results that were measured elsewhere. */
#pragma once

#include "daemon/store/store.h"

/* Stores all of an `import` request's new parts, or none. Returns {job, new} for each part. */
json_t *imports_add(Store *store, const json_t *request, int64_t owner, GError **error);
