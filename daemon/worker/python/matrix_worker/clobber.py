"""Sees whether a call changes the data that it is given, as `data.sort()` does and `sorted(data)` does not.

An input goes by a digest of what it first held, so variants' inputs match only if they hold the same. An
object in a container stands for its first place there, since it may fill in attributes when it is only read.
"""

from __future__ import annotations

import array
import hashlib
import heapq
from collections import Counter, OrderedDict, defaultdict, deque
from contextlib import suppress
from itertools import islice
from types import BuiltinMethodType, MethodType
from typing import Any, Iterator

from . import inputs, outcome
from .outputs import restorer

_PACKAGES = frozenset(["numpy", "pandas", "torch", "cupy"])
_DICTS = (dict, Counter, OrderedDict, defaultdict)
_CONTAINERS = (list, bytearray, array.array, deque, set, *_DICTS)
_PLAIN_TYPES = frozenset([int, float, complex, str, bytes, tuple, list])
# A longer container is data, and a shorter one may be a record that holds some, or a counter.
_RECORD_ITEMS = 32
# Only the start of a large input is looked at.
_WATCHED_ELEMENTS = 50_000
_WIDEST_ELEMENT_BYTES = 16


def _is_data(value: Any) -> bool:
    kind = type(value)
    if kind in _CONTAINERS:
        return len(value) > _RECORD_ITEMS
    is_known = str(kind.__module__).partition(".")[0] in _PACKAGES
    return is_known and hasattr(kind, "shape") and hasattr(kind, "__setitem__")


def _data_in(value: Any) -> Iterator[Any]:
    if _is_data(value):
        yield value
    elif type(value) in (tuple, list, dict) and len(value) <= _RECORD_ITEMS:
        yield from filter(_is_data, value.values() if type(value) is dict else value)


def _items(value: Any) -> Any:
    return value.values() if type(value) in _DICTS else value


def _row_elements(value: Any) -> int:
    if type(value) in _CONTAINERS:
        first = next(iter(_items(value)), None)
        return len(first) if isinstance(first, (tuple, list)) else 1
    elements = 1
    for extent in getattr(value, "shape", ())[1:]:
        elements *= extent
    return elements


def _head(value: Any) -> Any:
    """The part that is watched. A set's or a dict's does not depend on the order that it was filled in."""
    count = 1 + _WATCHED_ELEMENTS // max(_row_elements(value), 1)
    if type(value) is set:
        return heapq.nsmallest(count, value, key=hash)
    if type(value) in _DICTS:
        return [part for key in heapq.nsmallest(count, value, key=hash) for part in (key, value[key])]
    return list(islice(value, count)) if type(value) is deque else value[:count]


def _is_blank(start: outcome.Encoding) -> bool:
    """Whether all elements are one value, as those of an output or a workspace are before a call."""
    return len(start) == 2 and start[1][_WIDEST_ELEMENT_BYTES:] == start[1][:-_WIDEST_ELEMENT_BYTES]


def _digest(value: Any, start: outcome.Encoding) -> str:
    return hashlib.sha256(b"".join([b"%d " % len(value), *start])).hexdigest()[:24]


def _describe(value: Any) -> str:
    return f"{type(value).__name__} of " + " x ".join(
        map(str, value.shape if hasattr(value, "shape") else [len(value)])
    )


def _find_data(function: object) -> list[Any]:
    values = [function, *(reference.value for reference in inputs.references(function))]
    owners = [value.__self__ for value in values if isinstance(value, (BuiltinMethodType, MethodType))]
    return list({id(data): data for value in values + owners for data in _data_in(value)}.values())


class _Input:
    def __init__(self, value: Any) -> None:
        self._value, self._length = value, len(value)
        self._first = _head(value)  # kept, so that no other object takes the address of one in it
        objects = self._first if type(self._first) is list else ()
        self._places = {id(item): at for at, item in enumerate(objects) if type(item) not in _PLAIN_TYPES}
        start = self._start()
        self.digest, self.was_blank = _digest(value, start), _is_blank(start)
        self.description = _describe(value)

    def _start(self) -> outcome.Encoding:
        head = _head(self._value)
        if type(head) is list:
            head = [item if type(item) in _PLAIN_TYPES else self._places.get(id(item), -1) for item in head]
        return outcome.encode(head)

    def state(self) -> str:
        return _digest(self._value, self._start())

    def has_changed(self) -> bool:
        return self.state() != self.digest

    def has_grown(self) -> bool:
        return len(self._value) > self._length


class Watch:
    def __init__(self, function: object) -> None:
        self._inputs: list[_Input] = []
        for value in _find_data(function):
            with suppress(Exception):  # an array with no rows to take, such as a sparse one
                self._inputs.append(_Input(value))

    def changes(self) -> dict[str, str | None]:
        """For each input's digest, what the input is if it has changed since, and None if it has not."""
        changes: dict[str, str | None] = {}
        for each in self._inputs:
            if each.was_blank:
                continue
            if each.has_changed():
                changes.setdefault(each.digest, each.description)
            else:
                changes[each.digest] = None  # even if a copy of it has changed
        return changes

    def consumed(self) -> str:
        """A line for each input that has changed. One that grows is left out, since growing is its work."""
        spent = [each for each in self._inputs if not (each.was_blank or each.has_grown())]
        return "".join(f"{each.description}\n" for each in spent if each.has_changed())

    def written(self) -> str | None:
        """What the call has written to, blank or not."""
        return next((each.description for each in self._inputs if each.has_changed()), None)


class Restorer:
    """Puts back the inputs that fit a line from `Watch.consumed`. With `checks`, it sees what calls left."""

    def __init__(self, function: object, lines: str, *, checks: bool) -> None:
        self._function, self._wanted = function, lines.split("\n")
        self._checks = checks
        self._first: list[str] | None = None
        self._called: list[str] | None = None  # after the first call
        self._is_whole = True  # they could be put back
        self.follow()

    def follow(self) -> None:
        """Takes the inputs that the function has now, as they are now."""
        values = [value for value in _find_data(self._function) if _describe(value) in self._wanted]
        containers = [value for value in values if type(value) in (list, deque, *_DICTS)]
        rows = [row for value in containers for row in _items(value) if type(row) in (list, dict, set, deque)]
        self._actions = [action for action in map(restorer, values + rows) if action]
        self._watched = [_Input(value) for value in values] if self._checks else []

    def _state(self) -> list[str]:
        return [each.state() for each in self._watched]

    def _put_back(self) -> None:
        for action in self._actions:
            with suppress(Exception):  # an array that is read-only, and so has not changed
                action()

    def restore(self) -> None:
        if not self._checks or self._called is not None:
            self._put_back()
        elif self._first is None:
            self._first = self._state()
        else:
            self._called = self._state()
            self._put_back()
            self._is_whole = self._state() == self._first

    def has_repeated(self) -> bool:
        """Whether the latest call found and left them as the first did."""
        return self._called is None or (self._is_whole and self._state() == self._called)
