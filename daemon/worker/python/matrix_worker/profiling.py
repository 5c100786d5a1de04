"""The profile pass: telling the sampler when a call is under way, and counting one call's Python calls."""

from __future__ import annotations

import ctypes
import dis
import inspect
import sys
import threading
from types import CodeType, FrameType
from typing import Any

from .call import Call, Times

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_process = ctypes.PyDLL(None)


def sample(call: Call, calls: int) -> Times:
    """Makes the calls. Their times are of no use, since sampling slows them."""
    if not hasattr(_process, "matrix_sampler_begin"):
        return call.repeat(calls)
    call.repeat_between(calls, _process.matrix_sampler_begin, _process.matrix_sampler_end)
    return 0, 0, -1


def _start_of(code: CodeType) -> int:
    """The greatest f_lasti of a frame that is entered for the first time."""
    return next((step.offset for step in dis.get_instructions(code) if step.opname == "RESUME"), -1)


def follow(function: Any) -> None:
    getattr(threading, "setprofile_all_threads", threading.setprofile)(function)
    sys.setprofile(function)


def count_calls(call: Call) -> list[object]:
    """Whether there are threads that it cannot follow, then each function's name, file and calls."""
    # Codes of different files can be equal, so they go by id. Counts are by thread, so they need no lock.
    counts: dict[tuple[int, int, int], list[int]] = {}
    codes: dict[int, CodeType] = {}

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            codes[id(frame.f_code)] = frame.f_code
            counts.setdefault((threading.get_ident(), id(frame.f_code), frame.f_lasti), [0])[0] += 1

    misses_threads = sys.version_info < (3, 12) and threading.active_count() > 1
    call.repeat_between(1, lambda: follow(note), lambda: follow(None))
    reply: list[object] = [int(misses_threads)]
    for (_, identity, position), (count,) in list(counts.items()):
        code = codes[identity]
        if not code.co_flags & _RESUMABLE or position <= _start_of(code):
            reply += [getattr(code, "co_qualname", code.co_name), code.co_filename, count]
    return reply
