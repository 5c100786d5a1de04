/* An inquiry finds out how unsteady a case is, where some result of it is in dispute. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/passes/verify/spread.h"

typedef struct {
    CaseResult *case_result;
    Spread *spread;
    bool wants_replay;
} Inquiry;

/* Runs the reference and the baseline again on each such case, and returns the inquiries. */
GPtrArray *inquiry_hold_all(Measurement *measurement, GError **error);
/* The differences of the result's dispute that the spread does not account for. They are borrowed. */
GPtrArray *inquiry_unexplained(const Inquiry *inquiry, const VariantResult *result);
