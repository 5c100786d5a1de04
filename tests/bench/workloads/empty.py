"""An empty callable: a workload for matrixd and, run as a program, timed by timeit."""

import statistics
import timeit


def empty():
    pass


def bench_empty(case):
    case.measure(empty)


if __name__ == "__main__":
    calls = 5000
    print(statistics.median(timeit.Timer(empty).repeat(200, calls)) / calls * 1e9)
