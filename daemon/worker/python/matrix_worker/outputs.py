"""Puts a case's `outputs` back as they were before its first call, as MX_OUT buffers are."""

from __future__ import annotations

import array
from collections import deque
from contextlib import suppress
from typing import Any, Callable

from . import inputs
from .forms import is_instance

_MAX_DEPTH = 3
_RECORD_ITEMS = 32


class Outputs:
    def __init__(self, outputs: object) -> None:
        self._restorers: list[Callable[[], object]] = []
        self.identities: set[int] = set()
        if not callable(outputs):
            self._remember(outputs, 0)
            return
        # It may not be called yet, so the arrays that it refers to stand for what it will give.
        owner = getattr(outputs, "__self__", None)
        for value in (owner, *(reference.value for reference in inputs.references(outputs))):
            if hasattr(type(value), "shape") or isinstance(value, (list, bytearray, array.array)):
                self._remember(value, 0)

    def _remember(self, value: Any, depth: int) -> None:
        if id(value) in self.identities or depth > _MAX_DEPTH:
            return
        self.identities.add(id(value))
        with suppress(Exception):  # an array that cannot be written, or copied
            restore = restorer(value)
            if restore:
                self._restorers.append(restore)
        if isinstance(value, (list, tuple, dict)) and len(value) <= _RECORD_ITEMS:
            for item in value.values() if isinstance(value, dict) else value:
                self._remember(item, depth + 1)

    def restore(self) -> None:
        for restore in self._restorers:
            with suppress(Exception):
                restore()


def restorer(value: Any) -> Callable[[], object] | None:
    """What puts back, in place, the content that the value has now."""
    kind = type(value)
    if isinstance(value, (list, bytearray, array.array)):
        items: Any = value[:]
        return lambda: value.__setitem__(slice(None), items)
    if isinstance(value, (dict, set)):
        members = value.copy()
        return lambda: (value.clear(), value.update(members))
    if isinstance(value, deque):
        queued = list(value)

        def refill() -> None:
            value.clear()
            value.extend(queued)

        return refill
    if hasattr(kind, "copy_") and hasattr(kind, "clone"):
        tensor = value.detach().clone()
        return lambda: value.data.copy_(tensor)
    if is_instance(value, "pandas", "DataFrame") or is_instance(value, "pandas", "Series"):
        table = value.copy()
        return lambda: kind.__init__(value, table.copy())
    if hasattr(kind, "strides") and hasattr(kind, "__setitem__"):
        elements = value.copy()
        return lambda: value.__setitem__(..., elements)
    return None
