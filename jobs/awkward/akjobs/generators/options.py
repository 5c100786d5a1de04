"""Inputs for the kernels of masked and indexed arrays."""

from __future__ import annotations

import numpy as np

from . import structures as make
from .draw import MISSING, Draw
from .rules import Fault, Out, Values, just_past, negative, serves


@serves("BitMaskedArray_to_ByteMaskedArray", "BitMaskedArray_to_IndexedOptionArray")
def _bit_mask(draw: Draw) -> Values:
    length = -(-draw.size // 8)
    valid_when = draw.flag(typical=True)
    valid_bits = draw.numbers(0, 0 if draw.wants(MISSING) else 255, length)
    return {
        "frombitmask": valid_bits if valid_when else 255 - valid_bits,
        "bitmasklength": length,
        "validwhen": valid_when,
        "lsb_order": draw.flag(typical=True),
        **dict.fromkeys(("tobytemask", "toindex"), Out(8 * length)),
    }


def _masked(draw: Draw, length: int) -> Values:
    valid_when = draw.flag(typical=True)
    is_valid = ~make.nones(draw, length)
    return {
        "length": length,
        **dict.fromkeys(("mask", "mymask"), make.mask(draw, is_valid == valid_when)),
        **dict.fromkeys(("validwhen", "valid_when"), valid_when),
        **dict.fromkeys(("tocarry", "nextcarry", "nextparents", "nextshifts"), Out(is_valid.sum())),
        **dict.fromkeys(("toindex", "outindex", "tomask"), Out(length)),
        "numnull": Out(1),
    }


@serves(
    "ByteMaskedArray_getitem_nextcarry",
    "ByteMaskedArray_getitem_nextcarry_outindex",
    "ByteMaskedArray_numnull",
    "ByteMaskedArray_overlay_mask",
    "ByteMaskedArray_reduce_next_nonlocal_nextshifts_64",
    "ByteMaskedArray_reduce_next_nonlocal_nextshifts_fromshifts_64",
    "ByteMaskedArray_toIndexedOptionArray",
)
def _byte_mask(draw: Draw) -> Values:
    return {
        **_masked(draw, draw.size),
        "theirmask": draw.one_in(3, draw.size),
        "shifts": draw.numbers(0, 5, draw.size),
    }


@serves("ByteMaskedArray_reduce_next_64")
def _byte_mask_in_bins(draw: Draw) -> Values:
    bins = make.bins(make.counts(draw))
    return {**bins, **_masked(draw, bins["length"]), "nextoffsets": Out(draw.rows + 1)}


@serves("IndexedArray_overlay_mask", "IndexedOptionArray_rpad_and_clip_mask_axis1")
def _mask_over_index(draw: Draw) -> Values:
    return {
        **dict.fromkeys(("mask", "frommask"), make.mask(draw, make.nones(draw, draw.size))),
        "fromindex": make.option_index(draw, "fromindex", draw.size),
        "length": draw.size,
        "toindex": Out(draw.size),
    }


@serves("IndexedArray_numnull", "UnionArray_fillna")
@serves(
    "IndexedArray_flatten_nextcarry",
    "IndexedArray_getitem_nextcarry_outindex",
    faults=(just_past("fromindex", "lencontent"),),
)
def _option_index(draw: Draw) -> Values:
    index = make.option_index(draw, "fromindex", draw.size)
    return {
        "fromindex": index,
        **dict.fromkeys(("lenindex", "length"), draw.size),
        "lencontent": index.max(initial=-1) + 1,
        "tocarry": Out((index >= 0).sum()),
        "toindex": Out(draw.size),
        "numnull": Out(1),
    }


@serves("IndexedArray_numnull_parents")
def _nulls(draw: Draw) -> Values:
    return {**_option_index(draw), "numnull": Out(draw.size), "tolength": Out(1)}


@serves(
    "IndexedArray_getitem_nextcarry", faults=(just_past("fromindex", "lencontent"), negative("fromindex"))
)
def _index(draw: Draw) -> Values:
    base = make.far(draw, "fromindex")
    return {
        "fromindex": make.index(draw, draw.size, draw.size, base),
        "lenindex": draw.size,
        "lencontent": base + draw.size,
        "tocarry": Out(draw.size),
    }


_NONE_WITHOUT_OPTION = Fault("index", lambda values, at: values["lencontent"] if values["isoption"] else -1)


@serves("IndexedArray_validity", faults=(just_past("index", "lencontent"), _NONE_WITHOUT_OPTION))
def _index_validity(draw: Draw) -> Values:
    base = make.far(draw, "index")
    index = make.index(draw, draw.size, draw.size, base)
    with_nones = make.with_nones(draw, "index", index)
    is_option = draw.flag(typical=True)
    return {
        "index": with_nones if is_option else index,
        "length": draw.size,
        "lencontent": base + draw.size,
        "isoption": is_option,
    }


@serves("IndexedArray_fill", "IndexedArray_fill_count")
def _fill(draw: Draw) -> Values:
    offset = make.small(draw)
    return {
        "fromindex": make.option_index(draw, "fromindex", draw.size),
        "length": draw.size,
        "base": make.small(draw) + make.far(draw, "base"),
        "toindexoffset": offset,
        "toindex": Out(offset + draw.size),
    }


@serves("IndexedArray_simplify", faults=(just_past("outerindex", "innerlength"),))
def _simplify(draw: Draw) -> Values:
    inner = draw.size + make.small(draw)
    return {
        "outerindex": make.with_nones(draw, "outerindex", make.index(draw, draw.size, inner)),
        "outerlength": draw.size,
        "innerindex": make.option_index(draw, "innerindex", inner),
        "innerlength": inner,
        "toindex": Out(draw.size),
    }


@serves("IndexedArray_flatten_none2empty", faults=(just_past("outindex", "lists"),))
def _none_to_empty(draw: Draw) -> Values:
    return {
        "outindex": make.with_nones(draw, "outindex", make.index(draw, draw.rows, draw.rows)),
        **dict.fromkeys(("outindexlength", "lists"), draw.rows),
        "offsets": make.offsets(make.counts(draw), make.first(draw) + make.far(draw, "offsets")),
        "offsetslength": draw.rows + 1,
        "outoffsets": Out(draw.rows + 1),
    }


def _indexed(draw: Draw, length: int) -> Values:
    index = make.option_index(draw, "index", length)
    valid = (index >= 0).sum()
    return {
        "index": index,
        "length": length,
        "outindex": Out(length),
        **dict.fromkeys(("nextcarry", "nextparents", "nextshifts", "starts_out", "stops_out"), Out(valid)),
    }


@serves(
    "IndexedArray_reduce_next_nonlocal_nextshifts_64",
    "IndexedArray_reduce_next_nonlocal_nextshifts_fromshifts_64",
)
def _shifts(draw: Draw) -> Values:
    return {**_indexed(draw, draw.size), "shifts": draw.numbers(0, 5, draw.size)}


@serves("IndexedArray_reduce_next_64")
def _index_in_bins(draw: Draw) -> Values:
    bins = make.bins(make.counts(draw))
    return {**bins, **_indexed(draw, bins["length"]), "nextoffsets": Out(draw.rows + 1)}


@serves("MaskedArray_getitem_next_jagged_project")
def _project_lists(draw: Draw) -> Values:
    lists = make.lists(draw, make.counts(draw), make.far(draw, "starts_in"))
    return {**_indexed(draw, draw.rows), "starts_in": lists.starts, "stops_in": lists.stops}


@serves("IndexedArray_index_of_nulls")
def _index_of_nulls(draw: Draw) -> Values:
    bins = make.bins(make.counts(draw))
    index = make.option_index(draw, "fromindex", bins["length"])
    return {**bins, "fromindex": index, "lenindex": len(index), "toindex": Out((index < 0).sum())}


@serves("IndexedArray_local_preparenext_64")
def _valid_first(draw: Draw) -> Values:
    counts = make.counts(draw)
    parents = make.parents(counts)
    valid = np.bincount(parents[~make.nones(draw, len(parents))], minlength=draw.rows)
    return {
        **make.bins(counts),
        "nextoffsets": make.offsets(valid),
        "nextparents": make.parents(valid),
        "nextlen": valid.sum(),
        "tocarry": Out(len(parents)),
    }


@serves("IndexedArray_ranges_carry_next_64", "IndexedArray_ranges_next_64")
def _ranges(draw: Draw) -> Values:
    lists = make.lists(draw, make.counts(draw))
    index = make.option_index(draw, "index", lists.content)
    valid_before = make.offsets(index >= 0)
    return {
        "index": index,
        "fromstarts": lists.starts,
        "fromstops": lists.stops,
        "length": draw.rows,
        "tocarry": Out((valid_before[lists.stops] - valid_before[lists.starts]).sum()),
        **dict.fromkeys(("tostarts", "tostops"), Out(draw.rows)),
        "tolength": Out(1),
    }


@serves("IndexedArray_reduce_next_fix_offsets_64")
def _fix_offsets(draw: Draw) -> Values:
    offsets = make.offsets(make.counts(draw))
    return {
        "starts": offsets[:-1],
        "startslength": draw.rows,
        "outindexlength": offsets[-1],
        "outoffsets": Out(draw.rows + 1),
    }


@serves("IndexedArray_numnull_unique_64")
def _one_none_last(draw: Draw) -> Values:
    return {"lenindex": draw.size, "toindex": Out(draw.size + 1)}


@serves("IndexedArray_unique_next_index_and_offsets_64")
def _unique_with_nones(draw: Draw) -> Values:
    counts = make.counts(draw)
    most = counts.sum() + draw.rows + 1  # each list may gain a None, and the kernel looks one further
    return {
        "fromoffsets": make.offsets(counts),
        "fromnulls": make.nones(draw, most),
        "startslength": draw.rows,
        "toindex": Out(most),
        "tooffsets": Out(draw.rows + 1),
    }


@serves("Index_nones_as_index")
def _nones_as_index(draw: Draw) -> Values:
    is_valid = ~make.nones(draw, draw.size)
    index = np.full(draw.size, -1)
    index[is_valid] = draw.permutation(is_valid.sum())
    return {"toindex": index, "length": draw.size}


@serves("Content_getitem_next_missing_jagged_getmaskstartstop")
def _missing_jagged(draw: Draw) -> Values:
    is_valid = ~make.nones(draw, draw.rows)
    return {
        "index_in": np.where(is_valid, np.cumsum(is_valid) - 1, -1),
        "offsets_in": make.offsets(make.counts(draw)[is_valid], make.first(draw)),
        "length": draw.rows,
        **dict.fromkeys(("mask_out", "starts_out", "stops_out"), Out(draw.rows)),
    }


@serves("missing_repeat")
def _missing_repeat(draw: Draw) -> Values:
    size = draw.width + make.small(draw)
    return {
        "index": make.with_nones(draw, "index", make.index(draw, draw.width, size)),
        "indexlength": draw.width,
        "repetitions": draw.rows,
        "regularsize": size,
        "outindex": Out(draw.size),
    }
