"""The worker's own clocks, taken before the workload can replace any."""

from __future__ import annotations

import resource
import time


class Clock:
    """Not a module's attributes, since freezegun and its like replace those wherever they find them."""

    wall_ns = time.perf_counter_ns
    thread_ns = time.thread_time_ns
    process_ns = time.process_time_ns


class Stopwatch:
    """Takes out of a time what other processes took, as daemon/worker/slices.c does."""

    switches = 0  # how often another process had taken the CPU, when the latest was read

    def __init__(self) -> None:
        self._waits = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        self._started_ns = Clock.thread_ns()

    def own_ns(self, wall_ns: int) -> int:
        """Negative if the thread chose to wait."""
        usage = resource.getrusage(resource.RUSAGE_THREAD)
        cpu_ns = Clock.thread_ns() - self._started_ns
        Stopwatch.switches = usage.ru_nivcsw
        if usage.ru_nvcsw != self._waits:
            return -1
        return cpu_ns if 0 < cpu_ns < wall_ns else wall_ns
