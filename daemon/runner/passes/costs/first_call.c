#include "daemon/runner/passes/costs/first_call.h"

#include <math.h>

#include "daemon/runner/job/costs.h"

bool first_call_measure(VariantResult *result, Worker *worker, uint32_t pair, int64_t limit_ns,
                        GError **error)
{
    double total_ns[TIME_N_METRICS];
    Used used;
    request_metered_run(worker, 0, 1);
    if (!request_await_used(worker, limit_ns, total_ns, &used, error))
        return false;
    /* A GPU works on while another process has the CPU. */
    double own_ns = result->placed->variant->on_gpu ? NAN : used.own_ns;
    costs_add(result, COST_FIRST_CALL, (CostSample){ pair, total_ns[TIME_COMPLETED], own_ns });
    return true;
}
