"""Sees whether a call changes the data that it is given, as `data.sort()` does and `sorted(data)` does not.

An input goes by a digest of what it first held, so variants' inputs match only if they hold the same.
"""

from __future__ import annotations

import array
import hashlib
from contextlib import suppress
from typing import Any, Iterator

from . import inputs, outcome

_PACKAGES = frozenset(["numpy", "pandas", "torch", "cupy"])
_ITEM_TYPES = (int, float, complex, str, bytes, tuple, list)
# A longer list is data, and a shorter one may be a record that holds some, or a counter.
_RECORD_ITEMS = 32
# Only the start of a large input is looked at.
_WATCHED_ELEMENTS = 50_000
_WIDEST_ELEMENT_BYTES = 16


def _is_data(value: Any) -> bool:
    kind = type(value)
    if kind in (list, bytearray, array.array):
        return len(value) > _RECORD_ITEMS and type(value[0]) in _ITEM_TYPES
    is_known = str(kind.__module__).partition(".")[0] in _PACKAGES
    return is_known and hasattr(kind, "shape") and hasattr(kind, "__setitem__")


def _data_in(value: Any) -> Iterator[Any]:
    if _is_data(value):
        yield value
    elif type(value) in (tuple, list, dict) and len(value) <= _RECORD_ITEMS:
        yield from filter(_is_data, value.values() if type(value) is dict else value)


def _row_elements(value: Any) -> int:
    if type(value) is list:
        return len(value[0]) if value and type(value[0]) in (tuple, list) else 1
    elements = 1
    for extent in getattr(value, "shape", ())[1:]:
        elements *= extent
    return elements


def _digest(value: Any) -> str | None:
    """None if all its elements are one value, as those of an output or a workspace are before a call."""
    pieces = outcome.encode(value[: 1 + _WATCHED_ELEMENTS // max(_row_elements(value), 1)])
    if len(pieces) == 2 and pieces[1][_WIDEST_ELEMENT_BYTES:] == pieces[1][:-_WIDEST_ELEMENT_BYTES]:
        return None
    return hashlib.sha256(b"".join([b"%d " % len(value), *pieces])).hexdigest()[:24]


class Watch:
    def __init__(self, function: object) -> None:
        self._inputs: list[tuple[Any, str, str]] = []
        found = {id(it): it for each in inputs.references(function) for it in _data_in(each.value)}
        for value in found.values():
            with suppress(Exception):  # an array with no rows to take, such as a sparse one
                if digest := _digest(value):
                    size = " x ".join(map(str, getattr(value, "shape", [len(value)])))
                    self._inputs.append((value, digest, f"{type(value).__name__} of {size}"))

    def changes(self) -> dict[str, str | None]:
        """For each input's digest, what the input is if it has changed since, and None if it has not."""
        changes: dict[str, str | None] = {}
        for value, digest, description in self._inputs:
            if _digest(value) == digest:
                changes[digest] = None  # even if a copy of it has changed
            else:
                changes.setdefault(digest, description)
        return changes
