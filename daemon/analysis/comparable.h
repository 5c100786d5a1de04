/* Whether two variants were measured under like conditions. */
#pragma once

#include "daemon/store/series.h"

/* `across` names the kinds of difference to allow. What was allowed, or could not be told, is added to
 * `notes`. With `is_told_by_case`, the workloads are left to comparable_cases(). */
bool comparable_check(const ReportVariant *first, const ReportVariant *second, bool is_told_by_case,
                      const GPtrArray *across, GPtrArray *notes, GError **error);
/* Whether a case had one workload on two variants that have passed that check. */
bool comparable_cases(const ReportVariant *first, const Version *on_first, const ReportVariant *second,
                      const Version *on_second);
