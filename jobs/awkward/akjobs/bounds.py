"""Finds calls that read or write past the end of an array.

Each array is made to end at a page that cannot be touched, and the calls are made in a forked process. A
fault there is an answer, where in the worker it would be an error blamed on this side.
"""

from __future__ import annotations

import ctypes
import faulthandler
import mmap
import os
import resource
import signal
from typing import Any, NoReturn

import numpy as np

from . import cpu
from .contracts import Specialization
from .inputs import Inputs, arrays

_HANG_SECONDS = 10
_SLACK_BYTES = 1024
_PROT_NONE = 0
_libc = ctypes.CDLL(None, use_errno=True)


class _Arena:
    """Regions that each end at a guard page, reused from one call to the next."""

    def __init__(self, region_bytes: int) -> None:
        self._region_bytes = -(-(region_bytes + _SLACK_BYTES) // mmap.PAGESIZE) * mmap.PAGESIZE
        self._regions: list[tuple[mmap.mmap, int]] = []
        self.used = 0

    def place(self, array: Any, slack_bytes: int = 0) -> int:
        if self.used == len(self._regions):
            region = mmap.mmap(-1, self._region_bytes + mmap.PAGESIZE)
            end = ctypes.addressof(ctypes.c_char.from_buffer(region)) + self._region_bytes
            if _libc.mprotect(ctypes.c_void_p(end), ctypes.c_size_t(mmap.PAGESIZE), _PROT_NONE) != 0:
                raise OSError(ctypes.get_errno(), "cannot make a guard page")
            self._regions.append((region, end))
        data = array.tobytes() + bytes(slack_bytes)
        address = self._regions[self.used][1] - len(data)
        ctypes.memmove(address, data, len(data))
        self.used += 1
        return address


def _call(specialization: Specialization, inputs: Inputs, only: str | None, arena: _Arena) -> None:
    arena.used = 0
    arguments = []
    for argument in specialization.arguments:
        value = inputs[argument.name]
        slack_bytes = 0 if only in (None, argument.name) else _SLACK_BYTES
        addresses = [arena.place(row, slack_bytes) for row in arrays(argument.name, value).values()]
        if argument.depth == 2:
            addresses = [arena.place(np.array(addresses, np.int64), slack_bytes)]
        arguments.append(addresses[0] if argument.depth else value)
    cpu.kernel(specialization)(*arguments)


def _child(specialization: Specialization, calls: list[tuple[Inputs, str | None]], done: Any) -> NoReturn:
    status = 1
    try:
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        rows = [row for inputs, _ in calls for value in inputs.values() for row in arrays("", value).values()]
        arena = _Arena(max((row.nbytes for row in rows), default=0))
        for inputs, only in calls:
            signal.alarm(_HANG_SECONDS)
            _call(specialization, inputs, only, arena)
            done.value += 1
        status = 0
    finally:
        os._exit(status)


def _faults(specialization: Specialization, calls: list[tuple[Inputs, str | None]]) -> list[int]:
    """The positions of the calls that fault. Each has inputs, and the array to guard or None for all."""
    done = ctypes.c_int64.from_buffer(mmap.mmap(-1, 8))
    faults = []
    while done.value < len(calls):
        pid = os.fork()
        if pid == 0:
            _child(specialization, calls[done.value :], done)
        status = os.waitpid(pid, 0)[1]
        if os.WIFSIGNALED(status):
            # A hang or an abort is left for the call in the worker to report.
            if os.WTERMSIG(status) in (signal.SIGSEGV, signal.SIGBUS):
                faults.append(done.value)
            done.value += 1
        elif status != 0:
            raise RuntimeError(f"cannot call {specialization.name} behind guard pages")
    return faults


def overruns(specialization: Specialization, calls: dict[int, Inputs]) -> dict[int, str]:
    """For each call that leaves its arrays, the names of those that it leaves."""
    numbers = list(calls)
    names = [argument.name for argument in specialization.arguments if argument.depth]
    found = {}
    for position in _faults(specialization, [(inputs, None) for inputs in calls.values()]):
        inputs = calls[numbers[position]]
        guilty = _faults(specialization, [(inputs, name) for name in names])
        found[numbers[position]] = ", ".join(names[index] for index in guilty) or "an array"
    return found
