/* Results that were measured elsewhere. docs/protocol.md describes the requests. */
#pragma once

#include "daemon/store/store.h"
#include "schema/util/json.h"

/* Stores all of an `import` request's new parts, or none. Returns {job, new} for each part. */
json_t *imports_add(Store *store, const json_t *request, int64_t owner, GError **error);
/* The next page of the result files that were kept whole; empty at the end. */
json_t *imports_documents(Store *store, const json_t *request, GError **error);
