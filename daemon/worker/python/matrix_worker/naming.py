"""Names the cases that a module's cases() yields, alike in every process."""

from __future__ import annotations

import re
from typing import Any, Iterable, Tuple

Key = Tuple[str, ...]  # the benchmark, then each axis and its text

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def _text(value: object) -> str:
    """str(), without what differs from one process to the next: addresses, and the order of a set."""
    if isinstance(value, (set, frozenset)) and value:
        return "{" + ", ".join(sorted(_ADDRESS.sub("", repr(item)) for item in value)) + "}"
    text = str(value)
    if isinstance(value, str) or not _ADDRESS.search(text):
        return text
    return str(getattr(value, "__name__", "")) or _ADDRESS.sub("", text)


def keys(cases: Iterable[tuple[object, dict[str, Any]]]) -> list[Key]:
    found: list[Key] = []
    first_axes: dict[Key, dict[str, Any]] = {}
    for name, axes in cases:
        key = (_text(name), *(text for axis, value in axes.items() for text in (str(axis), _text(value))))
        earlier = first_axes.setdefault(key, axes)
        for axis, value in axes.items():
            if earlier is not axes and str(earlier.get(axis)) != str(value):
                raise ValueError(
                    f'two cases of "{key[0]}" differ only in the address of axis "{axis}", which is '
                    f"{_text(value)} in both: give that axis a name for its value"
                )
        found.append(key)
    return found
