/* A harness's targets: the build stage lists, chooses and builds them, and the measure stage reads what came
 * of that. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* The variants must be in their cache entries. A target that fails to build does not fail the stage. */
bool targets_build(Attempt *attempt, GError **error);
/* A ReportTarget for every target that a variant listed. */
GPtrArray *targets_read(const Attempt *attempt, GError **error);
