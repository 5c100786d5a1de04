"""Inputs for the kernels of unions."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import structures as make
from .draw import EXTREME, Draw
from .rules import Fault, Out, Values, just_past, negative, serves

_MOST_CONTENTS = 128


def _contents(draw: Draw) -> int:
    return _MOST_CONTENTS if draw.wants(EXTREME) else draw.number(2, 4, typical=3)


def _tags(draw: Draw, contents: int, count: int) -> Any:
    """Of many contents the last few are used, so that tags still repeat."""
    return draw.numbers(max(0, contents - 4), contents - 1, count)


def _which(draw: Draw, contents: int) -> int:
    return draw.number(max(0, contents - 4), contents - 1, typical=1)


@serves(
    "UnionArray_project",
    "UnionArray_regular_index",
    "UnionArray_simplify_one",
)
def _union(draw: Draw) -> Values:
    contents = _contents(draw)
    return {
        "fromtags": _tags(draw, contents, draw.size),
        "fromindex": make.index(draw, draw.size, draw.size, make.far(draw, "fromindex")),
        "length": draw.size,
        "size": contents,
        **dict.fromkeys(("which", "fromwhich"), _which(draw, contents)),
        "towhich": make.small(draw),
        "base": make.small(draw),
        **dict.fromkeys(("tocarry", "totags", "toindex"), Out(draw.size)),
        "current": Out(contents),
        "lenout": Out(1),
    }


@serves("UnionArray_regular_index_getsize")
def _size(draw: Draw) -> Values:
    return {**_union(draw), "size": Out(1)}


@serves(
    "UnionArray_fillindex", "UnionArray_fillindex_count", "UnionArray_filltags", "UnionArray_filltags_const"
)
def _fill(draw: Draw) -> Values:
    values, offset = _union(draw), make.small(draw)
    return {
        **values,
        "base": min(values["base"], _MOST_CONTENTS - values["size"]),
        **dict.fromkeys(("toindexoffset", "totagsoffset"), offset),
        **dict.fromkeys(("toindex", "totags"), Out(offset + draw.size)),
    }


@serves("UnionArray_simplify")
def _simplify(draw: Draw) -> Values:
    contents, inner = _contents(draw), draw.size + make.small(draw)
    return {
        "outertags": _tags(draw, contents, draw.size),
        "outerindex": make.index(draw, draw.size, inner),
        "outerwhich": _which(draw, contents),
        "innertags": _tags(draw, contents, inner),
        "innerindex": make.index(draw, inner, inner, make.far(draw, "innerindex")),
        "innerwhich": _which(draw, contents),
        "towhich": make.small(draw),
        "base": make.small(draw),
        "length": draw.size,
        **dict.fromkeys(("totags", "toindex"), Out(draw.size)),
    }


_PAST_ITS_CONTENT = Fault("index", lambda values, at: values["lencontents"][values["tags"][at]])


@serves(
    "UnionArray_validity",
    faults=(_PAST_ITS_CONTENT, negative("index"), negative("tags"), just_past("tags", "numcontents")),
)
def _validity(draw: Draw) -> Values:
    contents, base = _contents(draw), make.far(draw, "index")
    tags, lengths = _tags(draw, contents, draw.size), draw.numbers(1, draw.size + 1, contents)
    return {
        "tags": tags,
        "index": base + draw.numbers(0, lengths[tags] - 1, draw.size),
        "length": draw.size,
        "numcontents": contents,
        "lencontents": base + lengths,
    }


@serves("UnionArray_flatten_length", "UnionArray_flatten_combine")
def _flatten(draw: Draw) -> Values:
    contents, base = draw.number(2, 4, typical=2), make.far(draw, "offsetsraws")
    counts = np.array([make.counts(draw) for _ in range(contents)])
    tags, index = _tags(draw, contents, draw.rows), make.index(draw, draw.rows, draw.rows)
    return {
        "fromtags": tags,
        "fromindex": index,
        "length": draw.rows,
        "offsetsraws": [make.offsets(lengths, base + make.first(draw)) for lengths in counts],
        **dict.fromkeys(("totags", "toindex"), Out(counts[tags, index].sum())),
        "tooffsets": Out(draw.rows + 1),
        "total_length": Out(1),
    }


@serves("UnionArray_nestedfill_tags_index")
def _nested_fill(draw: Draw) -> Values:
    counts = make.counts(draw)
    offsets = make.offsets(counts + draw.numbers(0, 2, draw.rows))  # with room for the other contents
    return {
        "tmpstarts": offsets[:-1],
        "fromcounts": counts,
        "tag": _which(draw, _contents(draw)),
        "length": draw.rows,
        **dict.fromkeys(("totags", "toindex"), Out(offsets[-1])),
    }
