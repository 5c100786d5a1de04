"""The random choices from which one input is made.

A generator takes every choice from its Draw, within bounds that keep the input valid. The choices are kept on
a tape. A tape may be edited in any way and played again: what is out of bounds is clipped, and what is absent
is as near zero as the bounds allow. So a simpler tape gives a simpler input, and never an invalid one.
"""

from __future__ import annotations

from typing import Any, List, NamedTuple

import numpy as np

from ..contracts import Specialization

Tape = List[Any]  # an array for each time that the generator chose

# What a plan may ask of the values.
PLAIN = "plain"
TYPICAL = "typical"  # for timing: mixed values, and options that do not depend on the seed
MISSING = "missing"
NEGATIVE = "negative"
EXTREME = "extreme"
NAN = "nan"


class Plan(NamedTuple):
    rows: int
    width: int  # a list's length on average
    mood: str = PLAIN
    even: bool = False  # every list has that very length
    is_invalid: bool = False  # one value is to be wrong


class Draw:
    """Chooses from `source`: NumPy's PCG64, whose raw output is the same in every version, or a tape."""

    def __init__(self, specialization: Specialization, plan: Plan, source: Any) -> None:
        self.plan = plan
        self.rows, self.width, self.size = plan.rows, plan.width, plan.rows * plan.width
        self.is_typical = plan.mood == TYPICAL
        self.tape: Tape = []
        self.moods: set[str] = set()  # those that would have made a difference
        self._dtypes = {argument.name: argument.dtype for argument in specialization.arguments}
        self._source = source

    def dtype(self, argument: str) -> Any:
        """A generator may serve several kernels, and an argument that this one lacks counts as int64."""
        return self._dtypes.get(argument, np.dtype(np.int64))

    def wants(self, mood: str) -> bool:
        self.moods.add(mood)
        return self.plan.mood == mood

    def _replay(self, count: int) -> Any:
        chosen = np.zeros(count, np.int64)
        if len(self.tape) < len(self._source):
            kept = self._source[len(self.tape)][:count]
            chosen[: len(kept)] = kept
        return chosen

    def numbers(self, low: Any, high: Any, count: int) -> Any:
        """Both bounds are included, and may be arrays."""
        if isinstance(self._source, list):
            chosen = np.clip(self._replay(count), low, high)
        else:
            chosen = low + (self._source.random_raw(count) >> 1).view(np.int64) % (high - low + 1)
        self.tape.append(chosen)
        return chosen.copy()

    def number(self, low: int, high: int, *, typical: int) -> int:
        return typical if self.is_typical else int(self.numbers(low, high, 1)[0])

    def flag(self, *, typical: bool) -> bool:
        return bool(self.number(0, 1, typical=typical))

    def one_in(self, odds: int, count: int) -> Any:
        return self.numbers(0, odds - 1, count) == odds - 1

    def pick(self, choices: Any, count: int) -> Any:
        return np.asarray(choices)[self.numbers(0, len(choices) - 1, count)]

    def permutation(self, count: int) -> Any:
        return np.argsort(self.numbers(0, 4 * count, count), kind="stable")
