"""Results that can be compared, but are not what the call worked out."""

from __future__ import annotations

import os
from contextlib import suppress
from itertools import chain, islice
from typing import Any, Iterator

from . import outcome

_MAX_DEPTH = 3
_GLIMPSED_ITEMS = 16
_LONGEST_PATH = 4096


def _leaves(value: Any, depth: int = 0) -> Iterator[Any]:
    yield value
    if type(value) in (list, tuple, dict) and depth < _MAX_DEPTH:
        for item in islice(value.values() if type(value) is dict else value, _GLIMPSED_ITEMS):
            yield from _leaves(item, depth + 1)


def is_nothing(value: Any) -> bool:
    """None, or what `[update(row) for row in rows]` gives."""
    return value is None or (type(value) in (list, tuple) and set(map(type, value)) == {type(None)})


def is_status(value: object) -> bool:
    return value is True or (type(value) is int and value == 0)


def _modified_ns(path: str) -> int:
    if not os.path.isdir(path):
        return os.stat(path).st_mtime_ns
    with os.scandir(path) as entries:
        return max((entry.stat().st_mtime_ns for entry in islice(entries, _GLIMPSED_ITEMS)), default=0)


def find_written_path(result: object, since_ns: int) -> str | None:
    """A path in the result that names a file or a folder which was written since then."""
    for value in _leaves(result):
        with suppress(OSError, ValueError, TypeError):
            path = os.fspath(value)
            is_named = isinstance(path, str) and len(path) < _LONGEST_PATH and path.strip("./")
            if is_named and _modified_ns(path) >= since_ns:
                return str(path)
    return None


class FirstItems:
    """Sees whether an iterator writes over the first item that it gave, as one with a single buffer does."""

    def __init__(self) -> None:
        self.have_changed = False

    def peek(self, items: Iterator[object]) -> Iterator[object]:
        """An iterator that `lazy.finish` has met, with the same items."""
        given = list(islice(items, 1))
        first = outcome.encode(given)
        given += islice(items, 1)
        self.have_changed |= outcome.encode(given[:1]) != first
        return chain(given, items)
