"""Inputs for the kernels that are moving from RawKernel to cuda.compute, by suite.

A failing input is a valid one with one bad element in the middle, so that half the work precedes the error.
"""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import numpy as np

from .inputs import Inputs, unwritten
from .selectors import Shape


class Fault(NamedTuple):
    argument: str
    excess: Callable[[Shape], int]  # added to its middle element
    message: str


class Migration(NamedTuple):
    suite: str
    kernel: str
    make: Callable[[Shape, Any], Inputs]  # from a shape and a random generator
    fault: Fault | None  # None where the kernel has no way to fail

    def inputs(self, shape: Shape, seed: int, failing: bool) -> Inputs:
        inputs = self.make(shape, np.random.default_rng(seed))
        if failing and self.fault:
            array = inputs[self.fault.argument] = inputs[self.fault.argument].copy()
            array[len(array) // 2] += self.fault.excess(shape)
        return inputs


def _offsets(shape: Shape) -> Any:
    return np.arange(shape.rows + 1) * shape.width


def _bounds(shape: Shape) -> Inputs:
    return {"fromstarts": _offsets(shape)[:-1], "fromstops": _offsets(shape)[1:]}


def _with_nones(index: Any, random: Any) -> Any:
    return np.where(random.random(len(index)) < 0.25, -1, index)


def _simplify(shape: Shape, random: Any) -> Inputs:
    return {
        "toindex": unwritten(shape.size),
        "outerindex": _with_nones(random.permutation(shape.size), random),
        "outerlength": shape.size,
        "innerindex": _with_nones(random.permutation(shape.size), random),
        "innerlength": shape.size,
    }


def _jagged_expand(shape: Shape, random: Any) -> Inputs:
    return {
        **{name: unwritten(shape.size) for name in ("multistarts", "multistops", "tocarry")},
        **_bounds(shape),
        "singleoffsets": np.cumsum(random.integers(0, 4, shape.width + 1)),
        "jaggedsize": shape.width,
        "length": shape.rows,
    }


def _array_advanced(shape: Shape, random: Any) -> Inputs:
    return {
        **{name: unwritten(shape.rows) for name in ("tocarry", "toadvanced")},
        **_bounds(shape),
        "fromarray": random.integers(-shape.width, shape.width, shape.rows),
        "fromadvanced": np.arange(shape.rows),
        "lenstarts": shape.rows,
        "lencontent": shape.size,
    }


def _spreadadvanced(shape: Shape, random: Any) -> Inputs:
    return {
        "toadvanced": unwritten(shape.size),
        "fromadvanced": random.permutation(shape.rows),
        "fromoffsets": _offsets(shape),
        "lenstarts": shape.rows,
    }


def _drop_none_indexes(shape: Shape, random: Any) -> Inputs:
    return {
        "tooffsets": unwritten(shape.rows + 1),
        "noneindexes": _with_nones(np.arange(shape.size), random),
        "fromoffsets": _offsets(shape),
        "length_offsets": shape.rows + 1,
        "length_indexes": shape.size,
    }


def _flatten_offsets(shape: Shape, random: Any) -> Inputs:
    return {
        "tooffsets": unwritten(shape.rows + 1),
        "outeroffsets": _offsets(shape),
        "outeroffsetslen": shape.rows + 1,
        "inneroffsets": np.cumsum(random.integers(0, 4, shape.size + 1)),
    }


def _outstartsstops(shape: Shape, random: Any) -> Inputs:
    filled = np.arange(shape.width) < random.integers(0, shape.width + 1, (shape.rows, 1))
    return {
        **{name: unwritten(shape.rows) for name in ("outstarts", "outstops")},
        "distincts": np.where(filled.ravel(), np.arange(shape.size), -1),
        "lendistincts": shape.size,
        "outlength": shape.rows,
    }


def _to_regular(shape: Shape, random: Any) -> Inputs:
    return {"size": unwritten(1), "fromoffsets": _offsets(shape), "offsetslength": shape.rows + 1}


def _regularize(shape: Shape, random: Any) -> Inputs:
    return {
        "toarray": unwritten(shape.rows),
        "fromarray": random.integers(-shape.width, shape.width, shape.rows),
        "lenarray": shape.rows,
        "size": shape.width,
    }


def _local_nextparents(shape: Shape, random: Any) -> Inputs:
    return {"nextparents": unwritten(shape.size), "size": shape.width, "length": shape.rows}


def _union(shape: Shape, random: Any) -> Inputs:
    return {
        "fromtags": random.integers(0, 2, shape.rows, np.int8),
        "fromindex": random.permutation(shape.rows),
        "length": shape.rows,
        "offsetsraws": [_offsets(shape), _offsets(shape) + shape.width],
    }


def _flatten_length(shape: Shape, random: Any) -> Inputs:
    return {"total_length": unwritten(1), **_union(shape, random)}


def _flatten_combine(shape: Shape, random: Any) -> Inputs:
    return {
        "totags": unwritten(shape.size, np.int8),
        "toindex": unwritten(shape.size),
        "tooffsets": unwritten(shape.rows + 1),
        **_union(shape, random),
    }


def _nestedfill(shape: Shape, random: Any) -> Inputs:
    return {
        "totags": unwritten(shape.size, np.int8),
        "toindex": unwritten(shape.size),
        "tmpstarts": _offsets(shape)[:-1],  # scratch: the kernel advances it
        "tag": 1,
        "fromcounts": random.integers(shape.width // 2, shape.width + 1, shape.rows),
        "length": shape.rows,
    }


def _out_of_range(argument: str) -> Fault:
    return Fault(argument, lambda shape: 2 * shape.size, "index out of range")


_MISFIT = Fault("fromstops", lambda _: -1, "cannot fit jagged slice into nested list")
_IRREGULAR = Fault("fromoffsets", lambda _: 1, "subarray lengths are not regular")

MIGRATIONS = [
    Migration(suite, f"awkward_{kernel}", make, fault)
    for suite, kernel, make, fault in [
        ("indexed", "IndexedArray_simplify", _simplify, _out_of_range("outerindex")),
        ("listarray", "ListArray_getitem_jagged_expand", _jagged_expand, _MISFIT),
        ("listarray", "ListArray_getitem_next_array_advanced", _array_advanced, _out_of_range("fromarray")),
        ("listarray", "ListArray_getitem_next_range_spreadadvanced", _spreadadvanced, None),
        ("listoffsetarray", "ListOffsetArray_drop_none_indexes", _drop_none_indexes, None),
        ("listoffsetarray", "ListOffsetArray_flatten_offsets", _flatten_offsets, None),
        ("listoffsetarray", "ListOffsetArray_reduce_nonlocal_outstartsstops_64", _outstartsstops, None),
        ("listoffsetarray", "ListOffsetArray_toRegularArray", _to_regular, _IRREGULAR),
        (
            "regulararray",
            "RegularArray_getitem_next_array_regularize",
            _regularize,
            _out_of_range("fromarray"),
        ),
        ("regulararray", "RegularArray_reduce_local_nextparents_64", _local_nextparents, None),
        ("unionarray", "UnionArray_flatten_length", _flatten_length, None),
        ("unionarray", "UnionArray_flatten_combine", _flatten_combine, None),
        ("unionarray", "UnionArray_nestedfill_tags_index", _nestedfill, None),
    ]
]
