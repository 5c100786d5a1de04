"""Inputs for the kernels that sort numbers, and find the unique ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import numbers
from . import structures as make
from .draw import Draw
from .rules import Out, Values, serves


def _sortable(draw: Draw, counts: Any, data: Any, is_stable: bool) -> Values:
    return {
        **make.bins(counts),
        "fromptr": data,
        "ascending": draw.flag(typical=True),
        "stable": is_stable,
        "toptr": Out(len(data)),
    }


@serves("sort")
def _sort(draw: Draw) -> Values:
    counts = make.counts(draw)
    data = numbers.comparable(draw, draw.dtype("fromptr"), counts.sum())
    return _sortable(draw, counts, data, draw.flag(typical=True))


def _without_ties(counts: Any, data: Any) -> tuple[Any, Any]:
    parents = make.parents(counts)
    order = np.lexsort((data, parents))
    earlier, later = order[:-1], order[1:]
    are_nan = (data[earlier] != data[earlier]) & (data[later] != data[later])
    is_kept = np.ones(len(data), bool)
    is_kept[later] = (parents[earlier] != parents[later]) | ((data[earlier] != data[later]) & ~are_nan)
    return np.bincount(parents[is_kept], minlength=len(counts)), data[is_kept]


@serves("argsort")
def _argsort(draw: Draw) -> Values:
    counts = make.counts(draw)
    data = numbers.comparable(draw, draw.dtype("fromptr"), counts.sum())
    is_stable = draw.flag(typical=True)
    if not is_stable:  # it may leave ties in any order
        counts, data = _without_ties(counts, data)
    return _sortable(draw, counts, data, is_stable)


@serves("ListOffsetArray_local_preparenext_64")
def _permutation(draw: Draw) -> Values:
    return {"fromindex": draw.permutation(draw.size), "length": draw.size, "tocarry": Out(draw.size)}


@serves("NumpyArray_rearrange_shifted")
def _rearrange(draw: Draw) -> Values:
    counts = make.counts(draw)
    bins = make.bins(counts)
    order = np.lexsort((draw.permutation(bins["length"]), bins["parents"]))
    return {
        **bins,
        **{f"from{name}": bins[name] for name in ("offsets", "parents", "starts")},
        "fromshifts": draw.numbers(0, 5, bins["length"]),
        "toptr": order - np.repeat(bins["starts"], counts),
    }


@serves("sorting_ranges_length")
def _count_runs(draw: Draw) -> Values:
    return {**make.bins(make.counts(draw)), "tolength": Out(1)}


@serves("sorting_ranges")
def _runs(draw: Draw) -> Values:
    counts = make.counts(draw)
    length = max(1, np.count_nonzero(counts)) + 1
    return {**make.bins(counts), "tolength": length, "toindex": Out(length)}


@serves("unique_ranges", "unique_ranges_bool")
def _sorted_lists(draw: Draw) -> Values:
    counts = make.counts(draw, least=1)  # the kernel takes a first element from every list
    # A NaN differs from itself, so the kernel would keep it twice, and run past the end.
    data = numbers.finite(draw, draw.dtype("toptr"), counts.sum())
    return {
        "toptr": data[np.lexsort((data, make.parents(counts)))],
        "fromoffsets": make.offsets(counts),
        "offsetslength": draw.rows + 1,
        "tooffsets": Out(draw.rows + 1),
    }


@serves("unique_offsets", is_quadratic=True)
def _with_empty_lists(draw: Draw) -> Values:
    counts = make.counts(draw)
    filled = counts[counts > 0]
    offsets = make.offsets(draw.numbers(1, filled, len(filled)))
    return {
        "fromoffsets": np.minimum(offsets, np.iinfo(draw.dtype("tooffsets")).max),
        "length": len(offsets),
        "starts": make.offsets(counts)[:-1],
        "startslength": draw.rows,
        "tooffsets": Out(draw.rows + 1),
    }


@serves("NumpyArray_subrange_equal", "NumpyArray_subrange_equal_bool", is_quadratic=True)
def _nearly_equal_lists(draw: Draw) -> Values:
    counts, dtype = make.counts(draw), draw.dtype("tmpptr")
    offsets = make.offsets(counts)
    alike = numbers.comparable(draw, dtype, counts.max(initial=0))[make.local_index(counts)]
    others = numbers.comparable(draw, dtype, len(alike))
    return {
        "tmpptr": np.where(draw.one_in(2 * draw.width + 1, len(alike)), others, alike),
        "fromstarts": offsets[:-1],
        "fromstops": offsets[1:],
        "length": draw.rows,
        "toequal": Out(1),
    }
