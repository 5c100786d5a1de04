"""Results that can be compared, but are not what the call worked out."""

from __future__ import annotations

import os
from contextlib import suppress
from itertools import islice
from typing import Any, Iterator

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


def _storage(value: Any) -> int | None:
    """Where a value that can be written over keeps its content."""
    kind = type(value)
    if kind is memoryview:
        return None if value.readonly or not len(value) else id(value.obj)
    with suppress(Exception):  # an array of a kind that has no address
        if hasattr(kind, "data_ptr"):
            return int(value.data_ptr()) or None
        for interface in ("__array_interface__", "__cuda_array_interface__"):
            if hasattr(kind, interface) and hasattr(kind, "__setitem__") and value.size:
                return int(getattr(value, interface)["data"][0])
    return id(value) if kind in (list, dict, set, bytearray) else None


def _places(item: Any) -> set[int | None]:
    return {_storage(part) for part in (item if type(item) is tuple else [item])} - {None}


def reuses_buffer(result: object) -> bool:
    """For the items of an iterator: whether one was written over by the next."""
    for items in _leaves(result):
        if type(items) is list and len(items) > 1 and _places(items[0]) & _places(items[1]):
            return True
    return False
