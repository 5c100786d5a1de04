#include "daemon/runner/passes/costs/first_call.h"

#include <math.h>

#include "daemon/runner/job/costs.h"
#include "daemon/runner/passes/costs/usage.h"

bool first_call_measure(VariantResult *result, Worker *worker, uint32_t pair, int64_t limit_ns,
                        GError **error)
{
    const PlacedVariant *placed = result->placed;
    double total_ns[TIME_N_METRICS];
    Used used;
    Others others;
    request_metered_run(worker, 0, 1);
    if (!request_await_used(worker, limit_ns, total_ns, &used, error) ||
        !request_others(worker, limit_ns, &others, error))
        return false;
    /* A GPU works on while another process has the CPU. */
    double own_ns = placed->variant->on_gpu ? NAN : used.own_ns;
    costs_add(result, COST_FIRST_CALL, (CostSample){ pair, total_ns[TIME_COMPLETED], own_ns });
    if (workload_kind(placed)->whole_process)
        return true;
    double peak_bytes = usage_peak_bytes(worker_pid(worker));
    double children_bytes = fmax(others.peak_bytes, usage_of_descendants(worker_pid(worker)).peak_bytes);
    if (!isnan(peak_bytes))
        costs_add(result, COST_PEAK_RSS, (CostSample){ pair, fmax(peak_bytes, children_bytes), NAN });
    return true;
}
