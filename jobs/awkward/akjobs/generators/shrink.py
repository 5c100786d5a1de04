"""Makes a failing input as small as it can, by editing the plan and the tape that it was made from."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from ..contracts import Specialization
from ..inputs import element_count
from . import Sample, least, sample
from .draw import Plan, Tape

# Effort is counted in elements, not in time, so that a seed always leads to the same input.
_BUDGET = 10_000_000
_COST_OF_A_TRY = 10_000
_SHORT = 40  # the longest entry whose choices are dropped or lowered one by one


def _complexity(it: Sample) -> tuple[int, int, float]:
    """A choice weighs more further on, so that what matters moves to the front and the rest can be cut."""
    weight = sum(float((np.abs(entry) * np.arange(1.0, len(entry) + 1)).sum()) for entry in it.tape)
    return element_count(it.inputs), it.plan.rows + it.plan.width, weight


def _lower(succeeds: Callable[[int], bool], low: int, high: int) -> None:
    """Searches below `high`. Small numbers go first, since they are cheap to try."""
    step = 1
    while low < high:
        middle = min(low + step - 1, (low + high) // 2)
        if succeeds(middle):
            high = middle
        else:
            low, step = middle + 1, 2 * step


def _halves(length: int) -> list[int]:
    return [length >> shift for shift in range(1, length.bit_length())]


class _Search:
    def __init__(
        self, specialization: Specialization, first: Sample, fails: Callable[[Sample], bool]
    ) -> None:
        self.best = first
        self._specialization = specialization
        self._fails = fails
        self._budget = _BUDGET

    def _attempt(self, plan: Plan, tape: Tape) -> bool:
        if self._budget <= 0:
            return False
        other = sample(self._specialization, plan, tape)
        self._budget -= element_count(other.inputs)
        if _complexity(other) >= _complexity(self.best):
            return False
        self._budget -= _COST_OF_A_TRY
        if not self._fails(other):
            return False
        self.best = other
        return True

    def _with_entry(self, number: int, entry: Any) -> bool:
        tape = self.best.tape
        return self._attempt(self.best.plan, [*tape[:number], entry, *tape[number + 1 :]])

    def _without_first_rows(self, count: int) -> bool:
        """An entry goes with the rows if it is as long as they are, or as the elements that they have."""
        plan, tape = self.best.plan, self.best.tape
        cuts = {int(entry.sum()): int(entry[:count].sum()) for entry in tape if len(entry) == plan.rows}
        cuts = {plan.rows * plan.width: count * plan.width, **cuts, plan.rows: count, 1: 0}
        shorter = [entry[cuts.get(len(entry), 0) :] for entry in tape]
        return self._attempt(plan._replace(rows=plan.rows - count), shorter)

    def cut_plan(self) -> None:
        floor = least(self._specialization.kernel, self.best.plan)

        def with_rows(rows: int) -> bool:
            return self._attempt(self.best.plan._replace(rows=rows), self.best.tape)

        def with_width(width: int) -> bool:
            return self._attempt(self.best.plan._replace(width=width), self.best.tape)

        _lower(with_rows, floor.rows, self.best.plan.rows)
        _lower(with_width, floor.width, self.best.plan.width)
        for count in _halves(self.best.plan.rows):
            if self.best.plan.rows - count >= floor.rows:
                self._without_first_rows(count)

    def shift_entries(self) -> None:
        for length in sorted({len(entry) for entry in self.best.tape}):
            for count in _halves(length):
                tape = [entry[count:] if len(entry) == length else entry for entry in self.best.tape]
                self._attempt(self.best.plan, tape)

    def _without_choice(self, number: int, position: int) -> bool:
        """The list or the array that the choice was for is made shorter too."""
        plan, tape = self.best.plan, self.best.tape
        length, floor = len(tape[number]), least(self._specialization.kernel, plan)
        shorter = [np.delete(entry, position) if len(entry) == length else entry for entry in tape]
        if length == plan.rows > floor.rows:
            return self._attempt(plan._replace(rows=plan.rows - 1), shorter)
        if length == plan.width > floor.width:
            return self._attempt(plan._replace(width=plan.width - 1), shorter)
        for other, counts in enumerate(tape):
            if len(counts) == plan.rows and counts.sum() == length and counts.min() >= 0:
                shorter[other] = counts - (np.arange(plan.rows) == (np.cumsum(counts) <= position).sum())
                return self._attempt(plan, shorter)
        return False

    def drop_choices(self) -> None:
        for number in range(len(self.best.tape)):
            for position in reversed(range(_SHORT)):
                if position < len(self._entry(number)) and 1 < len(self._entry(number)) <= _SHORT:
                    self._without_choice(number, position)

    def _lower_choice(self, number: int, position: int, entry: Any) -> None:
        sign = np.sign(entry[position])

        def with_magnitude(magnitude: int) -> bool:
            changed = entry.copy()
            changed[position] = sign * magnitude
            return self._with_entry(number, changed)

        _lower(with_magnitude, 0, abs(int(entry[position])))

    def _entry(self, number: int) -> Any:
        """An edit may change how many entries there are, and how long."""
        return self.best.tape[number] if number < len(self.best.tape) else np.zeros(0, np.int64)

    def lower_choices(self) -> None:
        for number in range(len(self.best.tape)):
            if self._entry(number).any() and not self._with_entry(number, np.zeros(0, np.int64)):
                for position in range(_SHORT):
                    if position < len(self._entry(number)) <= _SHORT:
                        self._lower_choice(number, position, self._entry(number))


def smallest(specialization: Specialization, failing: Sample, fails: Callable[[Sample], bool]) -> Sample:
    search = _Search(specialization, failing, fails)
    before = None
    while search.best is not before:
        before = search.best
        search.cut_plan()
        search.shift_entries()
        search.drop_choices()
        search.lower_choices()
    return search.best
