"""One benchmark for pytest, and the same for asv. The variant `changed` launches twice the kernels."""

import os

import cupy

LAUNCHES = 2 if os.environ["MATRIX_VARIANT"] == "changed" else 1
COUNT = 1 << 22


def add(numbers, out):
    for _ in range(LAUNCHES):
        cupy.add(numbers, 1, out=out)
    return out


def test_add(benchmark):
    out = benchmark(add, cupy.arange(COUNT, dtype="int32"), cupy.empty(COUNT, "int32"))
    assert out[-1] == COUNT


class Add:
    def setup(self):
        self.numbers, self.out = cupy.arange(COUNT, dtype="int32"), cupy.empty(COUNT, "int32")

    def time_add(self):
        return add(self.numbers, self.out)
