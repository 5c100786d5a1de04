"""The kinds of input on which a kernel is checked, each as a list of plans from the smallest up."""

from __future__ import annotations

from ..contracts import Specialization
from . import moods
from .draw import EXTREME, MISSING, NAN, NEGATIVE, TYPICAL, Plan
from .rules import RULES

_SMALL = [(1, 1), (2, 1), (1, 2), (3, 1), (2, 2), (1, 4), (3, 2), (5, 1), (4, 2), (3, 3), (2, 7), (9, 2)]

_MOST_QUADRATIC_ROWS = 4097


def _around(length: int) -> list[Plan]:
    return [Plan(1, length, even=True), Plan(length, 1), Plan(3, length, even=True), Plan(length, 3)] * 2


# That many elements in one list, and that many lists. GPU kernels change their method at 64, 65 and 4,097.
# The others are past 8 and 16 bits, each with a list whose length such an integer would take for negative.
_LENGTHS = {
    "64": _around(64),
    "65": _around(65),
    "257": [Plan(1, 193, TYPICAL, even=True), *_around(257)],
    "4097": [Plan(1, 4097, even=True), Plan(4097, 1)],
    "65537": [Plan(1, 49153, TYPICAL, even=True), Plan(1, 65537, even=True), Plan(65537, 2)],
}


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
    for length, plans in _LENGTHS.items():
        edges[length] = [plan for plan in plans if plan.rows <= _MOST_QUADRATIC_ROWS or not rule.is_quadratic]
    return edges
