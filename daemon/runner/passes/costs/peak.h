/* The most resident memory of a worker, or of its largest child, during a case. */
#pragma once

#include "daemon/runner/workloads/request.h"

typedef struct {
    double reaped_bytes; /* of the children that ended before the case, which Linux cannot forget */
} Peak;

/* Before the worker opens the case. */
bool peak_begin(Peak *peak, Worker *worker, int64_t limit_ns, GError **error);
/* Since then; NaN if it cannot be read. */
bool peak_read(const Peak *peak, Worker *worker, int64_t limit_ns, double *bytes, GError **error);
/* Adds that to the result as the pair's sample. */
bool peak_sample(const Peak *peak, VariantResult *result, Worker *worker, uint32_t pair, int64_t limit_ns,
                 GError **error);

/* How many calls every variant makes between its first and the reading of its peak. There are none where the
 * first round has shown that they add nothing, unless the peak has a limit. */
int64_t peak_later_calls(const CaseResult *case_result);
/* Whether the next pair is to read it. A command's rounds do, and later calls stop once the variants agree.
 */
bool peak_is_wanted(const CaseResult *case_result);
