/* The rows of an imported history that are already stored, as a daemon's own are. For the store's own files.
 */
#pragma once

#include "daemon/store/store.h"
#include "schema/util/json.h"

/* Removes from a part of an import each value that a job of the same name, time and revision has. If
 * nothing is left, sets `*holder` to such a job. */
bool overlap_remove(Store *store, json_t *part, int64_t *holder, GError **error);
