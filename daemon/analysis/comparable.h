/* Whether two variants were measured under like conditions. */
#pragma once

#include "schema/report.h"

/* `across` names the kinds of difference to allow. What was allowed, or could not be told, is added to
 * `notes`. */
bool comparable_check(const ReportVariant *first, const ReportVariant *second, const GPtrArray *across,
                      GPtrArray *notes, GError **error);
