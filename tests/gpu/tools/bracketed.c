/* Launches two kernels as a worker would, so that the harness's own part of a trace can be kept: a job reads
 * its traces and deletes them. It needs MATRIX_GPU and MATRIX_TRACE_DIR. */
#include <stdio.h>
#include <stdlib.h>

#include "../spin.h"
#include "daemon/gpu/driver.h"

static void require(const char *problem)
{
    if (problem) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

int main(void)
{
    require(matrix_gpu_open());
    matrix_gpu_record(true);
    for (int call = 0; call < 2; call++) {
        require(matrix_gpu_begin());
        spin(matrix_gpu_stream(), 20000);
        matrix_gpu_submitted();
        require(matrix_gpu_fence());
    }
    matrix_gpu_record(false);
    return 0;
}
