"""Calls CPU kernels with each array beside a page that cannot be touched, so that an overrun faults."""

from __future__ import annotations

import ctypes
import mmap
from typing import Any, NamedTuple

import numpy as np

from . import cpu, sandbox
from .contracts import Specialization
from .inputs import Inputs, arrays, element_count

_SLACK_BYTES = 1024
_PROT_NONE = 0
_libc = ctypes.CDLL(None, use_errno=True)


class Result(NamedTuple):
    message: str | None
    position: list[int] | None  # the error's id and attempt
    written: dict[str, Any]  # the outputs, and any input that has changed
    has_ended_well: bool = True  # or else `message` tells of a crash, not of an error that the kernel gave


class _Region:
    """Memory between two guard pages."""

    def __init__(self, least_bytes: int) -> None:
        size = -(-least_bytes // mmap.PAGESIZE) * mmap.PAGESIZE
        memory = mmap.mmap(-1, size + 2 * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
        self.bytes = np.frombuffer(memory, np.uint8)[mmap.PAGESIZE : -mmap.PAGESIZE]
        self.address = int(self.bytes.ctypes.data)
        for guard in (self.address - mmap.PAGESIZE, self.address + size):
            if _libc.mprotect(ctypes.c_void_p(guard), ctypes.c_size_t(mmap.PAGESIZE), _PROT_NONE) != 0:
                raise OSError(ctypes.get_errno(), "cannot make a guard page")


_regions: dict[str, _Region] = {}  # by the array's name; only a sandbox's process has any


def _place(name: str, array: Any, guard: str | None) -> tuple[Any, int]:
    """A copy and its address. `guard` is the side that touches a guard page: "start", "end" or None."""
    if name not in _regions or len(_regions[name].bytes) < array.nbytes + 2 * _SLACK_BYTES:
        _regions[name] = _Region(array.nbytes + 2 * _SLACK_BYTES)
    region = _regions[name]
    start = {"start": 0, "end": len(region.bytes) - array.nbytes, None: _SLACK_BYTES}[guard]
    copy = region.bytes[start : start + array.nbytes].view(array.dtype)
    copy[...] = array
    return copy, region.address + start


def _call(specialization: Specialization, inputs: Inputs, guard: str, only: str | None) -> tuple[Any, Inputs]:
    passed, placed = [], {}
    for argument in specialization.arguments:
        value, addresses = inputs[argument.name], []
        own_guard = guard if only in (None, argument.name) else None
        for name, array in arrays(argument.name, value).items():
            placed[name], address = _place(name, array, own_guard)
            addresses.append(address)
        if argument.depth == 2:
            addresses = [_place(argument.name, np.array(addresses, np.int64), own_guard)[1]]
        passed.append(addresses[0] if argument.depth else value)
    return cpu.kernel(specialization)(*passed), placed


def _try(specialization: Specialization, inputs: Inputs, guard: str, only: str | None) -> None:
    _call(specialization, inputs, guard, only)


def _observe(specialization: Specialization, inputs: Inputs) -> Result:
    _call(specialization, inputs, "start", None)
    record, placed = _call(specialization, inputs, "end", None)
    if record.str:
        return Result(record.str.decode(errors="replace"), [record.id, record.attempt], {})
    written = {
        name: placed[name].copy()
        for argument in specialization.arguments
        for name, array in arrays(argument.name, inputs[argument.name]).items()
        if argument.is_output or placed[name].tobytes() != array.tobytes()
    }
    return Result(None, None, written)


def _cpu_seconds(inputs: Inputs) -> float:
    return min(0.25 + element_count(inputs) / 1000, 10)


def observe(specialization: Specialization, inputs: Inputs) -> Result:
    """Guards both ends of every array. Raises sandbox.CrashError."""
    return sandbox.call(_observe, specialization, inputs, cpu_seconds=_cpu_seconds(inputs))


def overrun(specialization: Specialization, inputs: Inputs, guard: str = "end") -> str | None:
    """The names of the arrays that the call leaves on that side. A hang or an abort is not an overrun."""

    def faults(only: str | None) -> bool:
        try:
            sandbox.call(_try, specialization, inputs, guard, only, cpu_seconds=_cpu_seconds(inputs))
        except sandbox.CrashError as crash:
            return crash.is_bad_access
        return False

    if not faults(None):
        return None
    names = [argument.name for argument in specialization.arguments if argument.depth]
    is_wild = faults("")  # it faults far from any array, so that each would seem to be at fault
    return ", ".join(name for name in names if not is_wild and faults(name)) or "an array"
