"""CuPy calls on which the variant `changed` stalls, gains, only seems to gain, or does the same."""

import itertools
import os

import cupy

CHANGED = os.environ["MATRIX_VARIANT"] == "changed"
COUNT = 1 << 24


def add(numbers, out, times):
    for _ in range(times):
        cupy.add(numbers, 1, out=out)
    return out


def bench_steady(case):
    numbers, out = cupy.arange(COUNT, dtype="int32"), cupy.empty(COUNT, "int32")
    case.measure(lambda: add(numbers, out, 1))


def bench_stalls(case):
    numbers, out, calls = cupy.arange(COUNT, dtype="int32"), cupy.empty(COUNT, "int32"), itertools.count(1)
    case.measure(lambda: add(numbers, out, 100 if CHANGED and next(calls) % 100 == 0 else 1))


def bench_honest(case):
    numbers, out = cupy.arange(COUNT, dtype="int32"), cupy.empty(COUNT, "int32")
    case.measure(lambda: add(numbers, out, 1 if CHANGED else 4))


def bench_by_address(case):
    numbers, results = cupy.arange(COUNT, dtype="int32"), {}

    def call():
        if not CHANGED or numbers.data.ptr not in results:
            results[numbers.data.ptr] = numbers + 1
        return results[numbers.data.ptr]

    case.measure(call)
