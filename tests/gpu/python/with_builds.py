"""A CuPy kernel that the variant `changed` compiles three times, in as many versions."""

import os

import cupy

VERSIONS = 3 if os.environ["MATRIX_VARIANT"] == "changed" else 1
SOURCE = 'extern "C" __global__ void fill(int *out) { out[threadIdx.x] = %d; }'


def bench_fill(case):
    out = cupy.empty(32, "int32")
    kernels = [cupy.RawKernel(SOURCE % number, "fill") for number in range(VERSIONS, 0, -1)]

    def call():
        for kernel in kernels:
            kernel((1,), (32,), (out,))
        return out

    case.measure(call)
