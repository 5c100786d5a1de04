/* The native workloads under matrixd. */
#include <matrix/workload.h>
#include <stdlib.h>

#include "kernels.h"

MX_BENCH(work)
{
    const char *planted = getenv("PLANTED");
    Work *work = work_new(mx_axis_str(mx, "case"), planted && *planted == '1');
    uint64_t *check = mx_buffer(mx, "check", MX_UINT64, 1, MX_OUT);
    *check = work_check(work);
    while (mx_next(mx))
        work_call(work);
    work_free(work);
}

MX_BENCH(empty)
{
    while (mx_next(mx))
        empty();
}
