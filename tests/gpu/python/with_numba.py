"""One Numba kernel: a workload, and as a script, two calls to trace."""

import numpy
from numba import cuda

COUNT, BLOCK = 65536, 256
EXPECTED = list(range(1, COUNT + 1))


@cuda.jit
def add_one(numbers, out):
    at = cuda.grid(1)
    out[at] = numbers[at] + 1


def addition(stream):
    """Returns the call, and a function that fetches what it wrote."""
    numbers = cuda.to_device(numpy.arange(COUNT))
    out = cuda.to_device(numpy.zeros(COUNT, numpy.int64))
    return lambda: add_one[COUNT // BLOCK, BLOCK, stream](numbers, out), out.copy_to_host


def bench_add(case):
    call, fetch = addition(cuda.external_stream(case.stream.ptr))
    case.measure(call, outputs=fetch, expected=EXPECTED)


if __name__ == "__main__":
    call, fetch = addition(0)
    call()
    call()
    assert fetch().tolist() == EXPECTED
