"""The data that reducers and sorts work on.

A GPU adds and multiplies in another order than a loop does. So the floats that are added or multiplied have
few enough digits to give one exact result in any order. No integer overflows either.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from . import structures
from .draw import EXTREME, NAN, NEGATIVE, Draw

_MOST_FACTORS = 10  # in one list, other than 1 and -1


def _between(draw: Draw, dtype: Any, low: int, high: int, count: int) -> Any:
    """Integers within the bounds and the type, or quarters of them for a float."""
    if dtype.kind == "b":
        return draw.numbers(0, 1, count).astype(dtype)
    if dtype.kind != "u" and draw.wants(NEGATIVE):
        low, high = -high, -1
    if dtype.kind == "f":
        return (draw.numbers(low, high, count) / 4).astype(dtype)
    limits = np.iinfo(dtype)
    return draw.numbers(max(low, limits.min), min(high, limits.max), count).astype(dtype)


def with_nans(draw: Draw, values: Any) -> Any:
    if values.dtype.kind == "f" and draw.wants(NAN):
        special = draw.pick([np.nan, np.inf, -np.inf, np.nan], len(values)).astype(values.dtype)
        return np.where(draw.one_in(3, len(values)), special, values)
    return values


def _limits(dtype: Any) -> Any:
    if dtype.kind == "f":
        info = np.finfo(dtype)
        return np.array([0, -0.0, 1, 1 + info.eps, info.tiny, -info.tiny, info.max, info.min], dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array([0, 1, high, high - 1, high - 2, high // 2, high // 2 + 1, low, low + 1], dtype)


def finite(draw: Draw, dtype: Any, count: int) -> Any:
    """Values to be ordered, with ties among them."""
    if dtype.kind != "b" and draw.wants(EXTREME):
        return draw.pick(_limits(dtype), count)
    spread = max(2, draw.width)
    return _between(draw, dtype, -spread, spread, count)


def comparable(draw: Draw, dtype: Any, count: int) -> Any:
    return with_nans(draw, finite(draw, dtype, count))


def summands(draw: Draw, dtype: Any, count: int, largest: int) -> Any:
    """Integers lean to one side, so that a long sum outgrows a narrow type. Extreme ones reach `largest`."""
    if dtype.kind != "b" and draw.wants(EXTREME):
        return _between(draw, dtype, -largest, largest, count)
    return with_nans(draw, _between(draw, dtype, -12 if dtype.kind == "f" else -4, 12, count))


def few_in_each(draw: Draw, lengths: Any) -> Any:
    """Marks the elements that may make a product grow."""
    marked = draw.one_in(max(2, draw.width // 3), int(lengths.sum()))
    so_far = structures.offsets(marked)
    before_list = np.repeat(so_far[structures.offsets(lengths)[:-1]], lengths)
    return marked & (so_far[1:] - before_list <= _MOST_FACTORS)


def factors(draw: Draw, dtype: Any, lengths: Any, largest: int) -> Any:
    count = int(lengths.sum())
    units = draw.pick([1] if dtype.kind == "u" else [1, -1], count)
    others = draw.pick([2, 3, 2, 3, 0.5 if dtype.kind == "f" else 2, 0], count)
    if dtype.kind != "f" and draw.wants(EXTREME):
        return (units * np.where(structures.local_index(lengths) < _MOST_FACTORS, largest, 1)).astype(dtype)
    return with_nans(draw, (units * np.where(few_in_each(draw, lengths), others, 1)).astype(dtype))


def truths(draw: Draw, lengths: Any) -> Any:
    """Half the lists are mixed. The others are all alike, or so but for one: no early exit helps there."""
    kind = np.repeat((np.arange(len(lengths)) + draw.number(0, 7, typical=0)) % 8, lengths)
    odd_one = np.repeat(draw.numbers(0, np.maximum(lengths - 1, 0), len(lengths)), lengths)
    is_odd = structures.local_index(lengths) == odd_one
    return np.select(
        [kind == 1, kind == 3, kind == 5, kind == 7],
        [False, True, is_odd, ~is_odd],
        draw.one_in(2, len(kind)),
    )


def nonzero_where(draw: Draw, dtype: Any, is_true: Any) -> Any:
    values = comparable(draw, dtype, len(is_true))
    return np.where(is_true, np.where(values == 0, dtype.type(1), values), dtype.type(0))
