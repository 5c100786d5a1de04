/* Usage: bracketed [FOLDER]
 * Launches two kernels as a worker would, so that the harness's own part of a trace can be kept: a job reads
 * its traces and deletes them. It needs MATRIX_GPU. With MATRIX_TRACE_DIR it is traced from the start. With
 * FOLDER it first runs untraced, as in a round, and is then traced into that. */
#include <stdio.h>
#include <stdlib.h>

#include "../spin.h"
#include "daemon/gpu/nvidia/driver.h"

static void require(const char *problem)
{
    if (problem) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

static void run_block(void)
{
    matrix_gpu_record(true);
    for (int call = 0; call < 2; call++) {
        require(matrix_gpu_begin());
        spin(matrix_gpu_stream(), 20000);
        matrix_gpu_submitted();
        require(matrix_gpu_fence());
    }
    matrix_gpu_record(false);
}

int main(int argc, char **argv)
{
    require(matrix_gpu_open());
    run_block();
    if (argc > 1) {
        matrix_gpu_trace(argv[1]);
        run_block();
    }
    return 0;
}
