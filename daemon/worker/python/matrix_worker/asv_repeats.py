"""Finds out whether an asv benchmark's second call does what its first did, with no set-up in between.

Any doubt is a difference: it costs only time to set up before each call, as asv does.
"""

from __future__ import annotations

import gc
import sys
import types
import zlib
from typing import Any

from . import lazy, outcome, seeds
from .asv_benchmark import Benchmark
from .call import Action, describe_exception
from .clock import Clock, time_alone

# Nothing in these is a benchmark's data, or can change, besides a function's closure.
_LEAVES = (
    *(type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.CodeType),
    *(int, float, complex, str, bytes, type(None)),
)
_CONTAINERS = frozenset([list, tuple, dict, set, frozenset])
# A set-up that is this many times quicker than the call is not worth sparing.
_CHEAP_SETUP_FACTOR = 10
# Finding the data may take as long as this many set-ups, and this much more.
_WATCH_SETUPS, _WATCH_NS = 20, 50_000_000
_MOST_BYTES = 1 << 30
# What caches that the set-up has cooled may add to a call.
_COLD_NS, _COLD_FACTOR = 300_000, 1.5
_COUNTED_NS = 5_000_000


class _UnseenError(Exception):
    pass


def _checksum(value: Any) -> int | None:
    """Of an array's bytes. None for what is no array."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray) and value.dtype.kind in "mM":
        value = value.view("i8")  # dates have no buffer
    try:
        view = memoryview(value)
    except (TypeError, ValueError, BufferError):
        if hasattr(type(value), "__dlpack__"):
            raise _UnseenError from None
        return None
    with view:
        if view.nbytes > _MOST_BYTES:
            raise _UnseenError
        return zlib.crc32(view if view.c_contiguous else view.tobytes())


class _State:
    """What each object within reach of the roots refers to, and what the arrays among them hold."""

    def __init__(self, roots: list[object], limit_ns: int) -> None:
        deadline_ns = Clock.thread_ns() + limit_ns
        found: dict[int, object] = {}
        level = roots
        while level:
            closures = [each.__closure__ for each in level if type(each) is types.FunctionType]
            level = [*level, *closures]
            fresh = {id(each): each for each in level if not issubclass(type(each), _LEAVES)}
            level = [each for address, each in fresh.items() if address not in found]
            found.update(fresh)
            if Clock.thread_ns() > deadline_ns:
                raise _UnseenError
            level = gc.get_referents(*level)
        self._objects = list(found.values())
        self._referents = gc.get_referents(*self._objects)  # kept, so that nothing new gets their addresses
        self._checksums = self._sum()

    def _sum(self) -> list[int | None]:
        return [_checksum(each) for each in self._objects if type(each) not in _CONTAINERS]

    def has_changed(self) -> bool:
        referents = gc.get_referents(*self._objects)
        return list(map(id, referents)) != list(map(id, self._referents)) or self._sum() != self._checksums


def _roots(benchmark: Benchmark, call: Action) -> list[object]:
    """Its instance and arguments, and the variables of its module and its classes."""
    function: Any = benchmark.function
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    tables = [function.__globals__, *map(vars, type(benchmark.instance).__mro__)]
    variables = [
        value
        for table in tables
        for name, value in table.items()
        if name in function.__code__.co_names and not name.startswith("__")
    ]
    return [function, benchmark.instance, getattr(call, "args", ()), *variables]


def _count_calls(call: Action) -> int:
    count = 0

    def add(*_: object) -> None:
        nonlocal count
        count += 1

    earlier = sys.getprofile()
    sys.setprofile(add)
    try:
        call()
    finally:
        sys.setprofile(earlier)
    return count


def _compare_calls(benchmark: Benchmark, call: Action, renew: Action, most_ns: int) -> str | None:
    def finish() -> object:
        return lazy.finish(call())

    _, setup_ns = time_alone(renew)
    if most_ns > _CHEAP_SETUP_FACTOR * setup_ns:
        if time_alone(finish)[1] > _CHEAP_SETUP_FACTOR * setup_ns:
            return ""
        renew()
    state = _State(_roots(benchmark, call), _WATCH_NS + _WATCH_SETUPS * setup_ns)
    result, first_ns = time_alone(finish)
    if state.has_changed():
        return "a call changes what it is given"
    first = outcome.encode(result)
    try:
        result, second_ns = time_alone(finish)
    except Exception as error:
        return f"a second call raises {describe_exception(error):.200}"
    if outcome.encode(result) != first:
        return "a second call gives another result"
    if first_ns > _COLD_FACTOR * second_ns + _COLD_NS:
        return "a second call is much quicker"
    if first_ns > _COUNTED_NS:
        return None
    renew()
    counts = []
    for _ in range(2):
        with seeds.seeded(benchmark.name):
            counts.append(_count_calls(finish))
    return "a second call runs other code" if counts[0] != counts[1] else None


def find_difference(benchmark: Benchmark, call: Action, renew: Action, most_ns: int) -> str | None:
    """None if there is none, and "" if it does not matter.

    `renew` tears the case down and sets it up again. A call is known to take at most `most_ns`.
    """
    collects = gc.isenabled()
    gc.disable()  # a collection would count as the call's work
    try:
        return _compare_calls(benchmark, call, renew, most_ns)
    except _UnseenError:
        return "its data cannot be watched for changes"
    finally:
        if collects:
            gc.enable()
