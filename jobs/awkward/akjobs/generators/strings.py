"""Inputs for the kernels of strings. A plan's rows are the strings, and its width is their length."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from . import structures as make
from .draw import EXTREME, Draw
from .rules import Fault, Out, Values, serves

# The first and the last code point that UTF-8 writes in one, two, three and four bytes.
_FIRST = np.array([0x1, 0x80, 0x800, 0x10000])
_LAST = np.array([0x7F, 0x7FF, 0xD7FF, 0x10FFFF])


def _strings(draw: Draw) -> list[bytes]:
    """Some repeat the one before, or begin as it does. Those for timing are of one length, so that no
    comparison is settled by length alone."""
    counts = np.full(draw.rows, draw.width) if draw.is_typical else make.counts(draw)
    alphabet = [0x01, 0x7F, 0x80, 0xFF] if draw.wants(EXTREME) else list(b"abcd")
    data = draw.pick(alphabet, counts.sum()).astype(np.uint8).tobytes()
    offsets = make.offsets(counts).tolist()
    strings = [data[start:stop] for start, stop in zip(offsets, offsets[1:])]
    for row, likeness in enumerate(draw.numbers(0, 7, draw.rows).tolist()):
        if row and likeness == 7:
            strings[row] = strings[row - 1]
        elif row and likeness == 6:
            strings[row] = strings[row - 1][:-1] + strings[row][-1:]
    return [strings[row] for row in draw.permutation(draw.rows)]


def _packed(strings: list[bytes], before: int = 0) -> tuple[Any, Any]:
    data = np.frombuffer(b"x" * before + b"".join(strings), np.uint8)
    return data, make.offsets([len(string) for string in strings], before)


@serves("NumpyArray_sort_asstrings_uint8")
def _sort(draw: Draw) -> Values:
    data, offsets = _packed(_strings(draw), make.first(draw))
    return {
        "fromptr": data,
        "offsets": offsets,
        "offsetslength": len(offsets),
        "ascending": draw.flag(typical=True),
        "stable": draw.flag(typical=False),
        "toptr": Out(offsets[-1] - offsets[0]),
        "outoffsets": Out(len(offsets)),
    }


@serves("NumpyArray_unique_strings")
def _unique(draw: Draw) -> Values:
    data, offsets = _packed(sorted(_strings(draw)))
    return {
        "toptr": data,
        "offsets": offsets,
        "offsetslength": len(offsets),
        "outoffsets": Out(len(offsets)),
        "tolength": Out(1),
    }


@serves("ListOffsetArray_argsort_strings")
def _argsort(draw: Draw) -> Values:
    strings = _strings(draw)
    parents = make.parents(make.groups(draw, typical_size=math.isqrt(draw.rows) + 1))
    is_stable, is_ascending = draw.flag(typical=True), draw.flag(typical=True)
    # An unstable sort may leave ties in any order. Descending, Awkward's comparison puts each of two equal
    # strings before the other, and with such a comparison C++'s sorts may leave their arrays.
    if not (is_stable and is_ascending):
        distinct = dict.fromkeys(zip(parents.tolist(), strings))
        parents, strings = np.array([it[0] for it in distinct], np.int64), [it[1] for it in distinct]
    data, offsets = _packed(strings, make.first(draw))
    return {
        "stringdata": data,
        "stringstarts": offsets[:-1],
        "stringstops": offsets[1:],
        "fromparents": parents,
        "length": len(strings),
        "is_stable": is_stable,
        "is_ascending": is_ascending,
        "is_local": draw.flag(typical=True),
        "tocarry": Out(len(strings)),
    }


@serves("NumpyArray_pad_zero_to_length")
def _pad(draw: Draw) -> Values:
    data, offsets = _packed(_strings(draw), make.first(draw))
    target = np.diff(offsets).max(initial=0) + make.small(draw)
    return {
        "fromptr": data,
        "fromoffsets": offsets,
        "offsetslength": len(offsets),
        "target": target,
        "toptr": Out(draw.rows * target),
    }


# Counting code points never gets past a byte that starts none, so that kernel is given no such byte.
@serves("NumpyArray_prepare_utf8_to_utf32_padded")
@serves("NumpyArray_utf8_to_utf32_padded", faults=(Fault("fromptr", lambda values, at: 0xFF),))
def _unicode(draw: Draw) -> Values:
    counts = make.counts(draw)
    # Only the first byte of a code point is checked, so in an invalid input every byte must be one.
    is_ascii = draw.plan.is_invalid
    extra_bytes = draw.pick([0] if is_ascii else [0, 0, 0, 1, 2, 3], counts.sum())
    points = draw.numbers(_FIRST[extra_bytes], _LAST[extra_bytes], len(extra_bytes))
    if draw.wants(EXTREME):
        points = np.where(points % 2, _FIRST[extra_bytes], _LAST[extra_bytes])
    before = 0 if is_ascii else make.first(draw)
    text = "x" * before + points.astype("<u4").tobytes().decode("utf-32-le")
    longest = counts.max(initial=0)
    return {
        "fromptr": np.frombuffer(text.encode(), np.uint8),
        "fromoffsets": make.offsets(extra_bytes + 1, before)[make.offsets(counts)],
        "offsetslength": draw.rows + 1,
        "maxcodepoints": longest,
        "toptr": Out(draw.rows * longest),
        "outmaxcodepoints": Out(1),
    }
