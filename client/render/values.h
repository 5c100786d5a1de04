/* Numbers and names as people read them. All results are newly allocated. */
#pragma once

#include "schema/bisection.h"
#include "schema/report.h"

/* Shortened, with + if it is dirty; NULL for NULL. */
char *values_revision(const char *revision, bool dirty);
/* With its interval, unless that is NaN; NULL if it is NaN itself. */
char *values_ratio(double ratio, double low, double high);
/* Any JSON value, such as a fact of an environment, as text; NULL for null. */
char *values_plain(const json_t *value);
/* "KEY: BEFORE → AFTER". */
char *values_change(const FactChange *change);
/* With commas between them, or semicolons if one has a comma of its own. */
char *values_phrases(const GPtrArray *phrases);
/* What a bisection found, in a sentence. */
char *values_bisection(const Bisection *result);
/* The same for the one in a report, or NULL. */
char *values_blame(const Report *report);
