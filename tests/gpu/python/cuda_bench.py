"""A cuda-bench script whose work is LAUNCHES additions."""

import sys

import cuda.bench as bench
import cupy

LAUNCHES = 1


def add(state):
    numbers = cupy.zeros(state.get_int64("Elements"), cupy.float32)
    cupy.add(numbers, 1, out=numbers)
    cupy.cuda.runtime.deviceSynchronize()

    def work(launch):
        with cupy.cuda.ExternalStream(launch.get_stream().addressof()):
            for _ in range(LAUNCHES):
                cupy.add(numbers, 1, out=numbers)

    state.exec(work)


bench.register(add).add_int64_axis("Elements", [1 << 25])
bench.run_all_benchmarks(sys.argv)
