/* Numbers and names as people read them. All results are newly allocated. */
#pragma once

#include "schema/util/json.h"

/* An object's `revision`, shortened, with + if it is `dirty`; NULL if it has none. */
char *values_revision(const json_t *object);
/* A row's `ratio` with its interval, in as many digits as the interval needs; NULL if it has none. */
char *values_ratio(const json_t *row);
/* Any JSON value as text; NULL for null. */
char *values_plain(const json_t *value);
/* "KEY: BEFORE → AFTER", for a change in the environment. */
char *values_change(const json_t *change);
/* What a bisection found, in a sentence. */
char *values_bisection(const json_t *result);
