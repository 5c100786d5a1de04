"""The kinds of input on which a kernel is checked, each as a list of plans from the smallest up."""

from __future__ import annotations

from ..contracts import Specialization
from . import moods
from .draw import EXTREME, MISSING, NAN, NEGATIVE, Plan
from .rules import RULES

_SMALL = [(1, 1), (2, 1), (1, 2), (3, 1), (2, 2), (1, 4), (3, 2), (5, 1), (4, 2), (3, 3), (2, 7), (9, 2)]

# Lengths at which GPU kernels change their method, or past 8 and 16 bits; and how often each is drawn.
_LENGTHS = {64: 2, 65: 2, 257: 2, 4097: 1, 65537: 1}
_MOST_QUADRATIC_ROWS = 4097


def _of_length(length: int, most_rows: int) -> list[Plan]:
    """That many elements in one list, and that many lists. With more in each, counts of them pass it too."""
    plans = [Plan(1, length, even=True), Plan(length, 1 if length != 65537 else 2)]
    if length < 1000:
        plans += [Plan(3, length, even=True), Plan(length, 3)]
    return [plan for plan in plans if plan.rows <= most_rows]


def of(specialization: Specialization) -> dict[str, list[Plan]]:
    """Leaves out those that mean nothing to it, such as NaN to a kernel of integers."""
    rule = RULES[specialization.kernel]
    edges = {
        "empty": [
            Plan(rows, width) for rows, width in ((0, 0), (0, 2), (1, 0), (3, 0)) if rows >= rule.least_rows
        ],
        "one": [Plan(1, 1, even=True)] * 4,
        "small": [Plan(*size, even=even) for size in _SMALL for even in (False, False, True)],
    }
    for mood in sorted(moods(specialization) & {MISSING, NEGATIVE, EXTREME, NAN}):
        edges[mood] = [Plan(*size, mood) for size in _SMALL]
    if rule.faults:
        sizes = [size for size in _SMALL if size[0] > 1]
        edges["invalid"] = [Plan(*size, is_invalid=True) for size in sizes for _ in rule.faults]
    for length, times in _LENGTHS.items():
        plans = _of_length(length, _MOST_QUADRATIC_ROWS if rule.is_quadratic else length)
        edges[str(length)] = [plan for plan in plans for _ in range(times)]
    return edges
