"""The structures that kernels share: lists, bins, indexes and masks."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .draw import EXTREME, MISSING, NEGATIVE, Draw
from .rules import Values

# Positions that need most of their type, by the type's name.
_FAR = {"int32": 2**30, "uint32": 2**31, "int64": 2**40}


class Lists(NamedTuple):
    starts: Any
    stops: Any
    counts: Any
    content: int  # the length of what they are lists of

    @property
    def total(self) -> int:
        return int(self.counts.sum())


def counts(draw: Draw, least: int = 0) -> Any:
    """The lengths of lists. Those of an invalid input are not empty, since kernels pass over empty ones."""
    least = max(least, draw.plan.is_invalid)
    if draw.plan.even:
        return np.full(draw.rows, max(least, draw.width), np.int64)
    return draw.numbers(least, max(least, 2 * draw.width - least), draw.rows)


def offsets(lengths: Any, first: int = 0) -> Any:
    return first + np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def parents(lengths: Any) -> Any:
    return np.repeat(np.arange(len(lengths)), lengths)


def local_index(lengths: Any) -> Any:
    return np.arange(lengths.sum()) - np.repeat(offsets(lengths)[:-1], lengths)


def far(draw: Draw, argument: str) -> int:
    """What to add to an argument's positions, if they are in a content that the kernel is not given."""
    return _FAR[draw.dtype(argument).name] if draw.wants(EXTREME) else 0


def first(draw: Draw) -> int:
    """Where the first list starts. An invalid input leaves room for a stop before it."""
    least = int(draw.plan.is_invalid)
    return draw.number(least, 3, typical=least)


def lists(draw: Draw, lengths: Any, base: int = 0) -> Lists:
    """One after another, or else in any order and with gaps."""
    start = base + first(draw)
    starts = offsets(lengths, start)[:-1]
    if draw.flag(typical=False):
        order = draw.permutation(len(lengths))
        starts[order] = offsets(lengths[order] + draw.numbers(0, 2, len(lengths)), start)[:-1]
    stops = starts + lengths
    return Lists(starts, stops, lengths, int(stops.max(initial=start)))


def bins(lengths: Any) -> Values:
    """A reducer's groups: as `offsets`, and as the `parents` that Awkward 2.9 has in their place."""
    bounds = offsets(lengths)
    return {
        "offsets": bounds,
        "starts": bounds[:-1],
        "outlength": len(lengths),
        "offsetslength": len(bounds),
        "parents": parents(lengths),
        **dict.fromkeys(("length", "lenparents", "parentslength"), int(bounds[-1])),
    }


def groups(draw: Draw, typical_size: int = 4) -> Any:
    """The sizes of groups that share out the rows."""
    few = draw.rows // typical_size + 1
    count = draw.number(1, few + 2, typical=few)
    return np.bincount(draw.numbers(0, count - 1, draw.rows), minlength=count)


def nones(draw: Draw, count: int) -> Any:
    return draw.one_in(4, count) | draw.wants(MISSING)


def mask(draw: Draw, is_set: Any) -> Any:
    """Any byte but zero is set."""
    return is_set * (draw.pick([1, 2, 127, -1, -128], len(is_set)) if draw.wants(EXTREME) else 1)


def index(draw: Draw, count: int, content: int, base: int = 0) -> Any:
    return base + draw.numbers(0, content - 1, count)


def with_nones(draw: Draw, argument: str, positions: Any) -> Any:
    """Any negative number is a missing value. An unsigned index has none."""
    if draw.dtype(argument).kind == "u":
        return positions
    marks = draw.numbers(-5, -1, len(positions)) if draw.wants(NEGATIVE) else -1
    return np.where(nones(draw, len(positions)), marks, positions)


def option_index(draw: Draw, argument: str, count: int) -> Any:
    """An index into a content of as many elements, which the kernel is not given."""
    return with_nones(draw, argument, index(draw, count, count, far(draw, argument)))


def from_either_end(draw: Draw, lengths: Any, count: int) -> Any:
    """Positions as a slice gives them."""
    return draw.numbers(-lengths, -1 if draw.wants(NEGATIVE) else lengths - 1, count)


def small(draw: Draw) -> int:
    """An offset or a base, as kernels add to positions."""
    return draw.number(0, 5, typical=3)


def target(draw: Draw) -> int:
    """A length to pad or clip lists to."""
    return draw.number(0, 2 * draw.width + 1, typical=draw.width)
