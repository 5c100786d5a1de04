"""Inputs for the kernels that measure, pad, flatten and combine lists."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from . import structures as make
from .draw import Draw
from .rules import Fault, Out, Values, backwards, negative, one_more, serves, too_short


def _list_array(draw: Draw, counts: Any, argument: str = "fromstarts") -> Values:
    lists = make.lists(draw, counts, make.far(draw, argument))
    return {
        **dict.fromkeys(("fromstarts", "starts"), lists.starts),
        **dict.fromkeys(("fromstops", "stops"), lists.stops),
        **dict.fromkeys(("length", "lenstarts"), draw.rows),
        "lencontent": lists.content,
        "tooffsets": Out(draw.rows + 1),
    }


@serves("ListArray_compact_offsets", faults=(backwards("fromstarts", "fromstops"),))
@serves("ListArray_min_range", least_rows=1)
def _lists(draw: Draw) -> Values:
    return {**_list_array(draw, make.counts(draw)), "tomin": Out(1)}


@serves(
    "ListArray_validity",
    faults=(backwards("starts", "stops"), negative("starts"), too_short("lencontent", "stops")),
)
def _validity(draw: Draw) -> Values:
    counts = make.counts(draw)
    values = _list_array(draw, counts, "starts")
    # An empty list is valid wherever it lies.
    is_astray = (counts == 0) & draw.one_in(2, draw.rows)
    values["starts"][is_astray] = values["stops"][is_astray] = values["lencontent"] + 1
    return values


_DESCENDING = Fault("fromoffsets", lambda values, at: values["fromoffsets"][at:][:2].max() + 1)


@serves(
    "ListArray_broadcast_tooffsets",
    faults=(one_more("fromstarts"), too_short("lencontent", "fromstops"), _DESCENDING),
)
def _broadcast(draw: Draw) -> Values:
    counts = make.counts(draw)
    return {
        **_list_array(draw, counts),
        "fromoffsets": make.offsets(counts),
        "offsetslength": draw.rows + 1,
        "tocarry": Out(counts.sum()),
    }


@serves("ListArray_fill")
def _fill(draw: Draw) -> Values:
    before_starts, before_stops = make.small(draw), make.small(draw)
    return {
        **_list_array(draw, make.counts(draw)),
        "base": make.small(draw) + make.far(draw, "base"),
        "tostartsoffset": before_starts,
        "tostopsoffset": before_stops,
        "tostarts": Out(before_starts + draw.rows),
        "tostops": Out(before_stops + draw.rows),
    }


@serves("ListArray_rpad_and_clip_length_axis1", "ListArray_rpad_axis1")
def _pad_lists(draw: Draw) -> Values:
    counts, target = make.counts(draw), make.target(draw)
    return {
        **_list_array(draw, counts),
        "target": target,
        "toindex": Out(np.maximum(counts, target).sum()),
        **dict.fromkeys(("tostarts", "tostops"), Out(draw.rows)),
        "tomin": Out(1),
    }


@serves(
    "ListOffsetArray_rpad_axis1", "ListOffsetArray_rpad_length_axis1", "ListArray_getitem_next_range_counts"
)
def _pad_offsets(draw: Draw) -> Values:
    counts, target = make.counts(draw), make.target(draw)
    return {
        "fromoffsets": make.offsets(counts, make.first(draw) + make.far(draw, "fromoffsets")),
        **dict.fromkeys(("length", "fromlength", "lenstarts"), draw.rows),
        "target": target,
        "toindex": Out(np.maximum(counts, target).sum()),
        "tooffsets": Out(draw.rows + 1),
        **dict.fromkeys(("tolength", "total"), Out(1)),
    }


@serves("ListOffsetArray_rpad_and_clip_axis1")
def _clip_offsets(draw: Draw) -> Values:
    values = _pad_offsets(draw)
    return {**values, "toindex": Out(draw.rows * values["target"])}


@serves("ListArray_localindex")
def _local_index(draw: Draw) -> Values:
    offsets = make.offsets(make.counts(draw))
    return {"offsets": offsets, "length": draw.rows, "toindex": Out(offsets[-1])}


@serves("ListOffsetArray_drop_none_indexes", faults=(too_short("length_indexes", "fromoffsets"),))
def _drop_nones(draw: Draw) -> Values:
    offsets = make.offsets(make.counts(draw), make.first(draw))
    return {
        "noneindexes": make.with_nones(draw, "noneindexes", np.arange(offsets[-1])),
        "length_indexes": offsets[-1],
        "fromoffsets": offsets,
        "length_offsets": draw.rows + 1,
        "tooffsets": Out(draw.rows + 1),
    }


@serves("ListOffsetArray_flatten_offsets")
def _flatten(draw: Draw) -> Values:
    outer = make.offsets(make.counts(draw), make.first(draw))
    return {
        "outeroffsets": outer,
        "outeroffsetslen": draw.rows + 1,
        "inneroffsets": make.offsets(draw.numbers(0, 3, outer[-1]), make.far(draw, "inneroffsets")),
        "tooffsets": Out(draw.rows + 1),
    }


@serves("ListOffsetArray_toRegularArray", faults=(one_more("fromoffsets"), _DESCENDING))
def _to_regular(draw: Draw) -> Values:
    first = make.first(draw) + make.far(draw, "fromoffsets")
    return {
        "fromoffsets": make.offsets(np.full(draw.rows, draw.width), first),
        "offsetslength": draw.rows + 1,
        "size": Out(1),
    }


def _combinations(draw: Draw, counts: Any) -> Values:
    n = draw.number(1, 4, typical=2) if draw.size <= 16 else 2
    replacement = draw.flag(typical=False)
    total = sum(
        lists * math.comb(count + (n - 1) * replacement, n)
        for count, lists in enumerate(np.bincount(counts).tolist())
    )
    return {
        "n": n,
        "replacement": replacement,
        "length": draw.rows,
        "tocarry": [Out(total)] * n,
        **dict.fromkeys(("toindex", "fromindex"), Out(n)),
        "totallen": Out(1),
    }


def _with_as_many_pairs(counts: Any) -> Any:
    """Lengths of lists that have about `counts` pairs. Otherwise the output would outgrow any memory."""
    return np.minimum(counts, np.sqrt(2 * counts).astype(np.int64) + 2)


@serves("ListArray_combinations")
def _list_combinations(draw: Draw) -> Values:
    counts = _with_as_many_pairs(make.counts(draw))
    return {**_list_array(draw, counts, "starts"), **_combinations(draw, counts)}


@serves("ListArray_combinations_length")
def _count_combinations(draw: Draw) -> Values:
    counts = make.counts(draw)
    return {**_list_array(draw, counts, "starts"), **_combinations(draw, counts)}


@serves("RegularArray_combinations_64")
def _regular_combinations(draw: Draw) -> Values:
    size = _with_as_many_pairs(np.int64(draw.width))
    return {**_combinations(draw, np.full(draw.rows, size)), "size": size}


@serves("localindex")
def _flat(draw: Draw) -> Values:
    return {"length": draw.size, "toindex": Out(draw.size)}


@serves("RegularArray_localindex", "RegularArray_reduce_local_nextparents_64")
def _regular(draw: Draw) -> Values:
    return {
        "size": draw.width,
        "length": draw.rows,
        **dict.fromkeys(("toindex", "nextparents"), Out(draw.size)),
    }


@serves("RegularArray_rpad_and_clip_axis1", "index_rpad_and_clip_axis1")
def _pad_regular(draw: Draw) -> Values:
    target = make.target(draw)
    return {
        "target": target,
        "size": draw.width,
        "length": draw.rows,
        "toindex": Out(draw.rows * target),
        **dict.fromkeys(("tostarts", "tostops"), Out(draw.rows)),
    }


@serves("index_rpad_and_clip_axis0")
def _pad_array(draw: Draw) -> Values:
    target = draw.number(0, 2 * draw.size + 1, typical=2 * draw.size)
    return {"target": target, "length": draw.size, "toindex": Out(target)}
