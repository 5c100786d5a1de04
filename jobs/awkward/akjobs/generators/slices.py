"""Inputs for the kernels that slice lists: by a number, a range, an array or a jagged array."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import structures as make
from .draw import NEGATIVE, Draw
from .rules import Fault, Out, Values, backwards, one_more, serves, too_short

_SLICE_NONE = 2**63 - 1  # a range's start or stop that was left out

_BAD_LISTS = (backwards("fromstarts", "fromstops"), too_short("lencontent", "fromstops"))


def _out_of_range(argument: str) -> tuple[Fault, Fault]:
    """Just past either end. The generator gives `limit`: one length, or one for each position."""

    def limit(values: Values, at: int) -> int:
        return int(values["limit"][at] if np.ndim(values["limit"]) else values["limit"])

    return Fault(argument, limit), Fault(argument, lambda values, at: -limit(values, at) - 1)


def _sliced(draw: Draw, counts: Any) -> Values:
    lists = make.lists(draw, counts, make.far(draw, "fromstarts"))
    return {
        "fromstarts": lists.starts,
        "fromstops": lists.stops,
        **dict.fromkeys(("length", "lenstarts"), draw.rows),
        **dict.fromkeys(("lencontent", "contentlen"), lists.content),
    }


def _in_every_list(draw: Draw, limit: int) -> Values:
    """A number and an array that select from lists of at least that length."""
    return {
        "at": make.from_either_end(draw, limit, 1)[0],
        "fromarray": make.from_either_end(draw, limit, draw.width),
        "lenarray": draw.width,
        "limit": limit,
        **dict.fromkeys(("tocarry", "toadvanced"), Out(draw.size)),
    }


@serves("ListArray_getitem_next_array", faults=(*_out_of_range("fromarray"), *_BAD_LISTS))
def _by_array(draw: Draw) -> Values:
    counts = make.counts(draw, least=draw.width // 2 + 1)
    return {**_sliced(draw, counts), **_in_every_list(draw, counts.min() if draw.rows else 1)}


@serves("ListArray_getitem_next_at", faults=_out_of_range("at"))
def _by_number(draw: Draw) -> Values:
    return {**_by_array(draw), "tocarry": Out(draw.rows)}


@serves("ListArray_getitem_next_array_advanced", faults=(*_out_of_range("fromarray"), *_BAD_LISTS))
def _by_advanced(draw: Draw) -> Values:
    counts = make.counts(draw, least=1)
    advanced = draw.permutation(draw.rows)
    limits = counts[np.argsort(advanced)]
    return {
        **_sliced(draw, counts),
        "fromadvanced": advanced,
        "fromarray": make.from_either_end(draw, limits, draw.rows),
        "limit": limits,
        **dict.fromkeys(("tocarry", "toadvanced"), Out(draw.rows)),
    }


def _range(draw: Draw) -> slice:
    reach = draw.width + 2
    highest = -1 if draw.wants(NEGATIVE) else reach
    start, stop = (
        draw.number(-reach, highest, typical=typical) if draw.number(0, 2, typical=1) else None
        for typical in (1, -1)
    )
    step = draw.number(1, 3, typical=1)
    return slice(start, stop, -step if draw.flag(typical=False) else step)


@serves("ListArray_getitem_next_range", "ListArray_getitem_next_range_carrylength")
def _by_range(draw: Draw) -> Values:
    counts, taken = make.counts(draw), _range(draw)
    lengths, lists = np.unique(counts, return_counts=True)
    return {
        **_sliced(draw, counts),
        "start": _SLICE_NONE if taken.start is None else taken.start,
        "stop": _SLICE_NONE if taken.stop is None else taken.stop,
        "step": taken.step,
        "tocarry": Out(sum(len(range(length)[taken]) * many for length, many in zip(lengths, lists))),
        "tooffsets": Out(draw.rows + 1),
        "carrylength": Out(1),
    }


@serves("ListArray_getitem_next_range_spreadadvanced")
def _spread(draw: Draw) -> Values:
    offsets = make.offsets(make.counts(draw))
    return {
        "fromadvanced": draw.permutation(draw.rows),
        "fromoffsets": offsets,
        "lenstarts": draw.rows,
        "toadvanced": Out(offsets[-1]),
    }


def _jagged(draw: Draw, counts: Any) -> Values:
    offsets = make.offsets(counts, make.first(draw))
    return {
        "slicestarts": offsets[:-1],
        "slicestops": offsets[1:],
        **dict.fromkeys(("sliceouterlen", "length"), draw.rows),
        **dict.fromkeys(("sliceinnerlen", "missinglength"), offsets[-1]),
        **dict.fromkeys(("tooffsets", "tosmalloffsets", "tolargeoffsets"), Out(draw.rows + 1)),
        **dict.fromkeys(("carrylen", "numvalid"), Out(1)),
    }


@serves(
    "ListArray_getitem_jagged_apply",
    faults=(
        *_out_of_range("sliceindex"),
        backwards("slicestarts", "slicestops"),
        backwards("fromstarts", "fromstops"),
        too_short("sliceinnerlen", "slicestops"),
        too_short("contentlen", "fromstops"),
    ),
)
def _by_jagged(draw: Draw) -> Values:
    counts = make.counts(draw)
    taken = make.counts(draw) * (counts > 0)
    offsets, limits = make.offsets(taken), np.repeat(counts, taken)
    return {
        **_sliced(draw, counts),
        "slicestarts": offsets[:-1],
        "slicestops": offsets[1:],
        "sliceouterlen": draw.rows,
        "sliceindex": make.from_either_end(draw, limits, len(limits)),
        "sliceinnerlen": len(limits),
        "limit": limits,
        "tooffsets": Out(draw.rows + 1),
        "tocarry": Out(len(limits)),
    }


@serves("ListArray_getitem_jagged_carrylen")
@serves("ListArray_getitem_jagged_descend", faults=(one_more("fromstarts"), one_more("slicestarts")))
def _descend(draw: Draw) -> Values:
    counts = make.counts(draw)
    return {**_sliced(draw, counts), **_jagged(draw, counts)}


@serves("ListArray_getitem_jagged_shrink")
@serves(
    "ListArray_getitem_jagged_numvalid",
    faults=(backwards("slicestarts", "slicestops"), too_short("missinglength", "slicestops")),
)
def _by_jagged_with_nones(draw: Draw) -> Values:
    counts = make.counts(draw)
    values = _jagged(draw, counts)
    missing = make.with_nones(draw, "missing", np.arange(values["missinglength"]))
    sliced = missing[len(missing) - counts.sum() :]
    return {**values, "missing": missing, "tocarry": Out((sliced >= 0).sum())}


@serves("RegularArray_getitem_jagged_expand")
@serves(
    "ListArray_getitem_jagged_expand", faults=(one_more("fromstarts"), backwards("fromstarts", "fromstops"))
)
def _expand(draw: Draw) -> Values:
    return {
        **_sliced(draw, np.full(draw.rows, draw.width)),
        "singleoffsets": make.offsets(draw.numbers(0, 3, draw.width), make.first(draw)),
        **dict.fromkeys(("jaggedsize", "regularsize"), draw.width),
        "regularlength": draw.rows,
        **dict.fromkeys(("multistarts", "multistops", "tocarry"), Out(draw.size)),
    }


@serves("ListOffsetArray_getitem_boolmask")
def _by_mask(draw: Draw) -> Values:
    offsets = make.offsets(make.counts(draw))
    is_kept = ~make.nones(draw, offsets[-1])
    return {
        "mask": make.mask(draw, is_kept),
        "fromoffsets": offsets,
        "length": draw.rows,
        "carrylength": is_kept.sum(),
        "tooffsets": Out(draw.rows + 1),
        "tocarry": Out(is_kept.sum()),
    }


def _regular_size(draw: Draw) -> int:
    """Lists that an element can be taken from. Far apart, they give positions past 32 bits."""
    return max(1, draw.width) + make.far(draw, "size")


@serves("RegularArray_getitem_next_at", faults=_out_of_range("at"))
def _regular_by_number(draw: Draw) -> Values:
    size = _regular_size(draw)
    return {**_in_every_list(draw, size), "size": size, "length": draw.rows, "tocarry": Out(draw.rows)}


@serves("RegularArray_getitem_next_array_regularize", faults=_out_of_range("fromarray"))
def _regularize(draw: Draw) -> Values:
    size = _regular_size(draw)
    return {
        "fromarray": make.from_either_end(draw, size, draw.size),
        "lenarray": draw.size,
        **dict.fromkeys(("size", "limit"), size),
        "toarray": Out(draw.size),
    }


@serves("RegularArray_getitem_next_array")
def _regular_by_array(draw: Draw) -> Values:
    size = _regular_size(draw)
    return {
        "fromarray": make.index(draw, draw.width, size),
        "lenarray": draw.width,
        "size": size,
        "length": draw.rows,
        **dict.fromkeys(("tocarry", "toadvanced"), Out(draw.size)),
    }


@serves("RegularArray_getitem_next_array_advanced")
def _regular_by_advanced(draw: Draw) -> Values:
    size = _regular_size(draw)
    return {
        "fromarray": make.index(draw, draw.rows, size),
        "fromadvanced": make.index(draw, draw.rows, draw.rows),
        "size": size,
        "length": draw.rows,
        **dict.fromkeys(("tocarry", "toadvanced"), Out(draw.rows)),
    }


@serves("RegularArray_getitem_next_range", "RegularArray_getitem_next_range_spreadadvanced")
def _regular_by_range(draw: Draw) -> Values:
    taken = range(draw.width)[_range(draw)]
    return {
        "regular_start": taken.start,
        "step": taken.step,
        "nextsize": len(taken),
        "size": draw.width,
        "length": draw.rows,
        "fromadvanced": draw.permutation(draw.rows),
        **dict.fromkeys(("tocarry", "toadvanced"), Out(draw.rows * len(taken))),
    }


@serves("RegularArray_getitem_carry")
def _regular_carry(draw: Draw) -> Values:
    return {
        "fromcarry": make.index(draw, draw.rows, draw.rows, make.far(draw, "fromcarry")),
        "lencarry": draw.rows,
        "size": draw.width,
        "tocarry": Out(draw.size),
    }
