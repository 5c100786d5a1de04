/* How the environments of variants differ. */
#pragma once

#include "schema/report.h"

/* Adds a FactDifference for each fact that is not the same on all the variants. */
void environments_add_differences(GPtrArray *differences, ReportVariant *const *variants, size_t count);
/* Adds each FactChange from one job's variant to another's that the list lacks, apart from passing readings.
 * `before` may be NULL. */
void environments_add_changes(GPtrArray *changes, const ReportVariant *before, const ReportVariant *after);
