"""Inputs for the reducers, and for the kernels that arrange lists for them."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from . import numbers
from . import structures as make
from .draw import Draw
from .rules import Out, Values, serves


def _reducer(draw: Draw, data: Callable[[Any, Any], Any], numbers_per_result: int = 1) -> Values:
    """`data` makes the elements, from their type and the lists' lengths."""
    counts = make.counts(draw)
    return {
        **make.bins(counts),
        "fromptr": data(draw.dtype("fromptr"), counts),
        "toptr": Out(numbers_per_result * draw.rows),
    }


def _interleaved(real: Any, imaginary: Any) -> Any:
    return np.stack([real, imaginary], axis=1).ravel()


@serves(
    "reduce_count_64",
    "NumpyArray_reduce_mask_ByteMaskedArray_64",
    "ListOffsetArray_reduce_local_outoffsets_64",
)
def _bins(draw: Draw) -> Values:
    return {**make.bins(make.counts(draw)), "toptr": Out(draw.rows), "outoffsets": Out(draw.rows + 1)}


@serves("RecordArray_reduce_nonlocal_outoffsets_64", "ListOffsetArray_reduce_nonlocal_nextstarts_64")
def _parents(draw: Draw) -> Values:
    values = _bins(draw)
    return {
        **values,
        "nextparents": values["parents"],
        "nextlen": values["length"],
        **dict.fromkeys(("outcarry", "nextstarts"), Out(draw.rows)),
    }


def _exact_up_to(dtype: Any) -> int:
    return int(2 ** (np.finfo(dtype).nmant + 1) if dtype.kind == "f" else min(np.iinfo(dtype).max, 2**60))


def _summands(draw: Draw, dtype: Any, count: int) -> Any:
    return numbers.summands(draw, dtype, count, _exact_up_to(draw.dtype("toptr")) // (count + 1))


@serves("reduce_sum")
def _sum(draw: Draw) -> Values:
    return _reducer(draw, lambda dtype, counts: _summands(draw, dtype, counts.sum()))


@serves("reduce_sum_complex")
def _complex_sum(draw: Draw) -> Values:
    return _reducer(draw, lambda dtype, counts: _summands(draw, dtype, 2 * counts.sum()), 2)


@serves("reduce_sumofsquares", "reduce_centered_sumofsquares")
def _squares(draw: Draw) -> Values:
    values = _reducer(draw, lambda dtype, counts: numbers.summands(draw, dtype, counts.sum(), 2**20))
    return {**values, "means": draw.numbers(-8, 8, draw.rows) / 4}


@serves("reduce_sumofpowers")
def _powers(draw: Draw) -> Values:
    values = _reducer(draw, lambda dtype, counts: numbers.summands(draw, dtype, counts.sum(), 2**11))
    return {**values, "n": draw.number(0, 4, typical=3)}


@serves("reduce_prod")
def _product(draw: Draw) -> Values:
    largest = 70 if draw.dtype("toptr").itemsize == 8 else 8
    return _reducer(draw, lambda dtype, counts: numbers.factors(draw, dtype, counts, largest))


@serves("reduce_prod_complex")
def _complex_product(draw: Draw) -> Values:
    def data(dtype: Any, counts: Any) -> Any:
        units = draw.pick([1, 1j, -1, -1j], counts.sum())
        others = draw.pick([1 + 1j, 2, 2 - 1j, 0.5, 1 + 2j, 0], counts.sum())
        factors = units * np.where(numbers.few_in_each(draw, counts), others, 1)
        return _interleaved(factors.real, factors.imag)

    return _reducer(draw, data, 2)


@serves(
    "reduce_countnonzero",
    "reduce_sum_bool",
    "reduce_prod_bool",
    "reduce_sum_int32_bool_64",
    "reduce_sum_int64_bool_64",
)
def _truths(draw: Draw) -> Values:
    return _reducer(
        draw, lambda dtype, counts: numbers.nonzero_where(draw, dtype, numbers.truths(draw, counts))
    )


@serves("reduce_countnonzero_complex", "reduce_sum_bool_complex", "reduce_prod_bool_complex")
def _complex_truths(draw: Draw) -> Values:
    def data(dtype: Any, counts: Any) -> Any:
        parts = numbers.truths(draw, counts) * draw.numbers(1, 3, counts.sum())  # a bit for each part
        return numbers.nonzero_where(draw, dtype, _interleaved(parts & 1, parts & 2) != 0)

    return _reducer(draw, data)


def _identity(dtype: Any, is_max: bool) -> Any:
    low, high = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return low if is_max else high


@serves("reduce_argmax", "reduce_argmin")
def _ordered(draw: Draw) -> Values:
    return _reducer(draw, lambda dtype, counts: numbers.comparable(draw, dtype, counts.sum()))


def _extremum(draw: Draw, is_max: bool) -> Values:
    has_initial = draw.number(0, 3, typical=0) == 3
    return {**_ordered(draw), "identity": 1 if has_initial else _identity(draw.dtype("identity"), is_max)}


def _complex_ordered(draw: Draw, numbers_per_result: int = 1) -> Values:
    return _reducer(
        draw, lambda dtype, counts: numbers.comparable(draw, dtype, 2 * counts.sum()), numbers_per_result
    )


serves("reduce_max")(lambda draw: _extremum(draw, is_max=True))
serves("reduce_min")(lambda draw: _extremum(draw, is_max=False))
serves("reduce_argmax_complex", "reduce_argmin_complex")(_complex_ordered)
serves("reduce_max_complex")(lambda draw: {**_complex_ordered(draw, 2), "identity": -np.inf})
serves("reduce_min_complex")(lambda draw: {**_complex_ordered(draw, 2), "identity": np.inf})


@serves("NumpyArray_reduce_adjust_starts_64", "NumpyArray_reduce_adjust_starts_shifts_64")
def _positions(draw: Draw) -> Values:
    counts = make.counts(draw)
    bins = make.bins(counts)
    chosen = bins["starts"] + draw.numbers(0, np.maximum(counts - 1, 0), draw.rows)
    return {**bins, "toptr": np.where(counts > 0, chosen, -1), "shifts": draw.numbers(0, 5, counts.sum())}


@serves(
    "ListOffsetArray_reduce_local_nextparents_64", "ListOffsetArray_reduce_nonlocal_maxcount_offsetscopy_64"
)
def _offsets(draw: Draw) -> Values:
    counts = make.counts(draw)
    return {
        "offsets": make.offsets(counts, make.first(draw) + make.far(draw, "offsets")),
        "length": draw.rows,
        "nextparents_length": counts.sum(),
        "nextparents": Out(counts.sum()),
        "offsetscopy": Out(draw.rows + 1),
        "maxcount": Out(1),
    }


@serves("ListOffsetArray_reduce_nonlocal_preparenext_64")
def _columns(draw: Draw) -> Values:
    """Lists in groups, to be reduced across the lists of each group."""
    counts, groups = make.counts(draw), make.groups(draw)
    outer, total, longest = make.bins(groups), counts.sum(), counts.max(initial=0)
    columns = len(groups) * longest
    return {
        **outer,
        "outer_offsets": outer["offsets"],
        **dict.fromkeys(("offsets", "offsetscopy"), make.offsets(counts)),
        "maxcount": longest,
        "nextlen": total,
        "distinctslen": columns,
        **dict.fromkeys(("nextcarry", "nextparents", "missing", "nextshifts"), Out(total)),
        "nextoffsets": Out(columns + 1),
        "distincts": Out(columns),
        "nummissing": Out(longest),
        "maxnextparents": Out(1),
    }


@serves("ListOffsetArray_reduce_nonlocal_nextshifts_64")
def _column_shifts(draw: Draw) -> Values:
    values = _columns(draw)
    counts = np.diff(values["offsets"])
    return {
        **values,
        "nextcarry": np.lexsort((make.local_index(counts), np.repeat(values["parents"], counts))),
    }


@serves("ListOffsetArray_reduce_nonlocal_outstartsstops_64")
def _filled_columns(draw: Draw) -> Values:
    is_filled = np.arange(draw.width) < draw.numbers(0, draw.width, draw.rows)[:, np.newaxis]
    return {
        "distincts": np.where(is_filled.ravel(), np.arange(draw.size), -1),
        "lendistincts": draw.size,
        "outlength": draw.rows,
        **dict.fromkeys(("outstarts", "outstops"), Out(draw.rows)),
    }


@serves("RegularArray_reduce_nonlocal_preparenext_64")
def _regular_columns(draw: Draw) -> Values:
    groups = make.groups(draw)
    return {
        **make.bins(groups),
        "size": draw.width,
        **dict.fromkeys(("nextcarry", "nextparents"), Out(draw.size)),
        "nextoffsets": Out(len(groups) * draw.width + 1),
    }
