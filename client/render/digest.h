/* Ways to show rows of results that say more than a list. */
#pragma once

#include "client/render/table.h"
#include "schema/util/json.h"

/* A line for each series with several values, with a sparkline; NULL if there is none. `rows` are newest
 * first. */
Table *digest_trends(const json_t *rows);
/* A row for each case, with the newest value for each value of the member `key` side by side. */
Table *digest_pivot(const json_t *rows, const char *key);
