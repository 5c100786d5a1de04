/* Whole series, in the order of their commits, with the steps in them. */
#pragma once

#include "daemon/store/store.h"
#include "schema/util/json.h"

/* Answers a `history` request: some `series`, and the `after` that asks for more, which is null at the end.
 */
json_t *history_page(Store *store, const json_t *request, GError **error);
