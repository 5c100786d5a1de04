"""The worker's own clocks, taken before the workload can replace any."""

from __future__ import annotations

import functools
import resource
import time
from typing import Callable

_CLOCK_REALTIME_COARSE = 5


class Clock:
    """Not a module's attributes, since freezegun and its like replace those wherever they find them."""

    wall_ns = time.perf_counter_ns
    thread_ns = time.thread_time_ns
    process_ns = time.process_time_ns
    file_ns = staticmethod(functools.partial(time.clock_gettime_ns, _CLOCK_REALTIME_COARSE))  # dates files


class Stopwatch:
    """Takes out of a time what other processes took, as daemon/worker/slices.c does."""

    switches = 0  # how often another process had taken the CPU, when the latest was read

    def __init__(self) -> None:
        self._waits = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        self._started_ns = Clock.thread_ns()

    def read(self, wall_ns: int) -> tuple[int, int]:
        """The thread's CPU time, and its own time, which is negative if it chose to wait."""
        usage = resource.getrusage(resource.RUSAGE_THREAD)
        cpu_ns = min(Clock.thread_ns() - self._started_ns, wall_ns)
        Stopwatch.switches = usage.ru_nivcsw
        if usage.ru_nvcsw != self._waits:
            return cpu_ns, -1
        return cpu_ns, cpu_ns or wall_ns


def queued_ns() -> int:
    """How long this thread has been ready to run and had no CPU, so far; 0 if Linux does not say."""
    try:
        with open("/proc/thread-self/schedstat", "rb") as file:
            return int(file.read().split()[1])
    except OSError:
        return 0


def time_alone(action: Callable[[], object]) -> tuple[object, int]:
    """What the action returns, and its time without what other processes took."""
    stopwatch, started = Stopwatch(), Clock.wall_ns()
    value = action()
    wall_ns = Clock.wall_ns() - started
    _, own_ns = stopwatch.read(wall_ns)
    return value, wall_ns if own_ns < 0 else own_ns
