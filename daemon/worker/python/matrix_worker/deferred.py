"""Answers `peruse`: what it takes to read the objects that a call returns, as their user would."""

from __future__ import annotations

import functools
from collections import Counter, deque
from contextlib import suppress
from itertools import islice
from typing import Any, Callable, Iterator

from . import lazy
from .call import Action, Call
from .clock import time_alone

_TURNS = 3


def _readings(value: Any) -> Iterator[tuple[str, Action]]:
    kind = type(value)
    for name in dir(value):
        is_method = callable(getattr(kind, name, None))
        if not name.startswith("_") and not is_method:
            yield f"{kind.__name__}.{name}", functools.partial(getattr, value, name)
    if hasattr(kind, "__iter__") and not lazy.readers(value):  # or else the survey has timed it
        yield f"the items of {kind.__name__}", lambda: deque(islice(value, lazy.MAX_ITEMS), maxlen=0)


def _time_readings(result: object) -> dict[str, int]:
    times: Counter[str] = Counter()
    for value, count in lazy.objects(result):
        for name, read in _readings(value):
            with suppress(Exception):  # a property that does not apply
                times[name] += count * time_alone(read)[1]
    return times


def peruse(call: Call, get_outputs: Callable[[], object]) -> list[object]:
    """Each reading's name and its least time, in turn."""
    turns = []
    for _ in range(_TURNS):
        call.once()
        turns.append(_time_readings((call.result, get_outputs())))
        if not turns[0]:
            break
    return [field for name in turns[0] for field in (name, min(turn[name] for turn in turns))]
