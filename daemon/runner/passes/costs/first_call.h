/* A case's first call in a worker that has served no other. */
#pragma once

#include "daemon/runner/workloads/request.h"

/* A first call that is slower than a warm one by this much is worth processes of its own. */
#define DEAR_FIRST_CALL_NS 5e6

/* Makes the call, in a worker that has just opened the case, and adds it to the result as that pair's. */
bool first_call_measure(VariantResult *result, Worker *worker, uint32_t pair, int64_t limit_ns,
                        GError **error);
