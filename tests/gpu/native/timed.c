/* The benchmarks that test times and verdicts.
 *
 * The work of `tiny`, `copy` and `product` is in proportion to the axis `size`, and to WORK_PERCENT in the
 * variant's environment. Their memory is allocated once in a process, since a hundred cases share a minute.
 */
#include <cuda_runtime_api.h>
#include <matrix/workload.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../spin.h"
#include "kernels.h"
#include "work.h"

enum { MAX_WORK = PRODUCT_MAX_DEPTH, COPIED_PER_WORK = 2048 };

static int64_t work(mx_case *mx)
{
    const char *percent = getenv("WORK_PERCENT");
    int64_t amount = mx_axis_int(mx, "size") * (percent ? strtoll(percent, NULL, 10) : 100);
    if (amount < 1 || amount > MAX_WORK) {
        fprintf(stderr, "size times WORK_PERCENT must be from 1 to %d\n", MAX_WORK);
        exit(1);
    }
    return amount;
}

MX_BENCH(tiny)
{
    static float *out;
    int64_t steps = work(mx) / 2;
    if (!out)
        out = work_allocate(32 * sizeof *out);
    while (mx_next(mx))
        launch_chain(mx_stream(mx), out, steps);
    REQUIRE(cudaGetLastError());
}

/* 3.125 MiB for each unit of `size`. */
MX_BENCH(copy)
{
    static float4 *to, *from;
    int64_t count = work(mx) * COPIED_PER_WORK;
    if (!to) {
        to = work_allocate(sizeof *to * MAX_WORK * COPIED_PER_WORK);
        from = work_allocate(sizeof *from * MAX_WORK * COPIED_PER_WORK);
    }
    while (mx_next(mx))
        launch_copy(mx_stream(mx), to, from, count);
    REQUIRE(cudaGetLastError());
}

MX_BENCH(product)
{
    static float *out, *left, *right;
    int64_t depth = work(mx);
    if (!out) {
        out = work_allocate(sizeof *out * PRODUCT_SIDE * PRODUCT_SIDE);
        left = work_allocate(sizeof *left * PRODUCT_SIDE * PRODUCT_MAX_DEPTH);
        right = work_allocate(sizeof *right * PRODUCT_SIDE * PRODUCT_MAX_DEPTH);
    }
    while (mx_next(mx))
        launch_product(mx_stream(mx), out, left, right, depth);
    REQUIRE(cudaGetLastError());
}

MX_BENCH(cublas)
{
    int side = (int)mx_axis_int(mx, "side");
    work_cublas(mx_stream(mx), side);
    while (mx_next(mx))
        work_cublas(mx_stream(mx), side);
}

MX_BENCH(graph)
{
    cudaGraphExec_t graph = work_graph();
    while (mx_next(mx))
        REQUIRE(cudaGraphLaunch(graph, mx_stream(mx)));
}

MX_BENCH(empty)
{
    while (mx_next(mx))
        continue;
}

static void measure_spin(mx_case *mx, cudaStream_t stream)
{
    int64_t duration_ns = mx_axis_int(mx, "ns");
    while (mx_next(mx))
        spin(stream, duration_ns);
    REQUIRE(cudaGetLastError());
}

/* On the stream that it is given, or in a variant named `legacy` on the legacy default stream. */
MX_BENCH(spin)
{
    const char *variant = getenv("MATRIX_VARIANT");
    measure_spin(mx, variant && strcmp(variant, "legacy") == 0 ? NULL : mx_stream(mx));
}

MX_BENCH(per_thread)
{
    measure_spin(mx, cudaStreamPerThread);
}

MX_BENCH(non_blocking)
{
    cudaStream_t stream;
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    measure_spin(mx, stream);
}
