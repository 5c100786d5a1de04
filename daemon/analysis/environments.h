/* How the environments of variants differ. */
#pragma once

#include "schema/report.h"

/* Adds a FactDifference for each fact that is not the same on all of a job's variants, apart from the
 * variables that its spec gives them: those are what it compares. */
void environments_add_differences(GPtrArray *differences, ReportVariant *const *variants, size_t count);
/* For variants of two jobs, adds all but passing readings such as the host's load. */
void environments_add_lasting_differences(GPtrArray *differences, ReportVariant *first,
                                          ReportVariant *second);
/* Adds each of those that the list lacks, as a FactChange. `before` may be NULL. */
void environments_add_changes(GPtrArray *changes, const ReportVariant *before, const ReportVariant *after);
