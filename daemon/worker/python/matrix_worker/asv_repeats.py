"""Finds out whether an asv benchmark's second call does what its first did, with no set-up in between.

Any doubt is a difference: it costs only time to set up before each call, as asv does.
"""

from __future__ import annotations

import gc
import operator
import sys
import types
import zlib
from contextlib import suppress
from typing import Any

from . import lazy, outcome, seeds
from .asv_benchmark import Benchmark
from .call import Action, describe_exception
from .clock import Clock, time_alone
from .inputs import closure_of, names_in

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


class _UnseenError(Exception):
    pass


def _checksum(value: Any) -> int | None:
    """Of an array's bytes, or how far a file or an iterator has come. None for anything else."""
    if type(value).__module__ == "_io":
        with suppress(AttributeError, OSError, ValueError):  # a pipe, or closed
            return int(value.tell())
    if type(value).__module__ in ("builtins", "_collections") and hasattr(type(value), "__next__"):
        with suppress(RuntimeError):  # its container has changed
            return operator.length_hint(value)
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
    """Its instance and arguments, and the variables that it, its hooks and the suite's helpers name."""

    def is_own(module: object) -> bool:
        return str(module).partition(".")[0] == benchmark.package

    names: set[str] = set()
    tables: dict[int, tuple[Any, bool]] = {}  # of variables, and whether each is the suite's
    found: dict[int, object] = {}
    level: list[Any] = [benchmark.function, type(benchmark.instance)]
    level += [*benchmark.hooks("setup"), *benchmark.hooks("teardown")]
    while level:
        for value in level:  # which grows
            if id(value) in found:
                continue
            found[id(value)] = value
            kind = type(value)
            if kind in (types.MethodType, staticmethod, classmethod):
                level.append(value.__func__)
            elif kind is types.FunctionType:
                level += [held.value for held in closure_of(value)]
                if is_own(value.__globals__.get("__name__")):
                    names.update(name for name in names_in(value.__code__) if not name.startswith("__"))
                    tables[id(value.__globals__)] = value.__globals__, True
            elif kind is types.ModuleType:
                tables[id(vars(value))] = vars(value), is_own(value.__name__)
            elif issubclass(kind, type):
                tables.update((id(each), (vars(each), is_own(each.__module__))) for each in value.__mro__)
        named = [(table[name], own) for table, own in tables.values() for name in names & table.keys()]
        level = [value for value, own in named if id(value) not in found and (own or not callable(value))]
    return [benchmark.instance, getattr(call, "args", ()), *found.values()]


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
