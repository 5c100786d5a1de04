/* Whether two variants were measured under like conditions. */
#pragma once

#include "schema/util/json.h"

/* `pair` has two entries of reports' `variants`, and `across` the kinds of difference to allow. What was
 * allowed, or could not be told, is added to `notes`. */
bool comparable_check(const json_t *pair, const json_t *across, json_t *notes, GError **error);
