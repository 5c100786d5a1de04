/* How the environments of variants differ. */
#pragma once

#include "schema/report.h"

/* Adds a FactDifference for each fact that is not the same on all the variants. */
void environments_add_differences(GPtrArray *differences, ReportVariant *const *variants, size_t count);
/* The same for variants of two jobs, apart from passing readings such as the host's load. */
void environments_add_lasting_differences(GPtrArray *differences, ReportVariant *first,
                                          ReportVariant *second);
/* Adds each of those that the list lacks, as a FactChange. `before` may be NULL. */
void environments_add_changes(GPtrArray *changes, const ReportVariant *before, const ReportVariant *after);
