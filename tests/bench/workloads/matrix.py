"""The Python workloads under matrixd."""

import os

import bench_kernels


def bench_work(case):
    case.measure(bench_kernels.make(case.axes["case"], os.environ["PLANTED"] == "1"))
