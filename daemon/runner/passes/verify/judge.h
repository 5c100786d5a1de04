/* What a result's first call says of its parity. */
#pragma once

#include "daemon/runner/workloads/request.h"

/* Sets the result's parity from the outcome at `path` and its worker's remarks. A mismatch that the
 * reference's own unsteadiness might account for is left as the result's dispute. The reference and the
 * baseline must go first. */
bool judge_first_call(CaseResult *case_result, VariantResult *result, const char *path,
                      const Remarks *remarks, GError **error);
