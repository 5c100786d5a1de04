"""The suite `metadata`: what describes an array, such as its type, its axes' names and its behavior."""

from __future__ import annotations

from typing import Any

import awkward
import numpy as np

from .catalogue import BY_LAYOUT, Operation, Table, table
from .layouts import Operands


def _wider_type(x: Operands) -> Any:
    """The array's own type, with optional complex numbers in place of its numbers."""
    return awkward.types.from_datashape(
        str(x.array.type.content).replace(x.dtype, "?complex128"), highlevel=False
    )


def _with_unit(x: Operands) -> Any:
    return awkward.with_parameter(x.array, "unit", "GeV")


def _pairs(x: Operands) -> Any:
    return awkward.zip((x.array, x.array), depth_limit=1)


def _materialize(ak: Any, x: Operands) -> Any:
    form, length, buffers = x.buffers
    generators = {key: lambda buffer=buffer: buffer for key, buffer in buffers.items()}
    return ak.materialize(ak.from_buffers(form, length, generators, backend=x.backend))


def _mixin(ak: Any, x: Operands) -> Any:
    def subtract(left: Any, right: Any) -> Any:
        return left.a - 2 * right.b

    behavior: dict[Any, Any] = {}
    methods = {"subtract": ak.mixin_class_method(np.subtract, {"Pair"})(subtract), "__module__": __name__}
    ak.mixin_class(behavior)(type("Pair", (), methods))
    pairs = ak.Array(x.records, with_name="Pair", behavior=behavior)
    return pairs - pairs


_BY_LAYOUT: Table = {
    "fields": lambda ak, x: [ak.fields(x.array), ak.fields(x.records)],
    "is_tuple": lambda ak, x: [ak.is_tuple(x.records), ak.is_tuple(x.once(_pairs))],
    "parameters": lambda ak, x: ak.parameters(x.once(_with_unit)),
    "backend": lambda ak, x: ak.backend(x.array) == x.backend,
    "with_named_axis": lambda ak, x: ak.with_named_axis(x.array, ("event",)),
    "without_named_axis": lambda ak, x: ak.without_named_axis(x.labelled),
    "sum_named_axis": lambda ak, x: ak.sum(x.labelled.a, axis="event"),
    "materialize": Operation(_materialize, compared=lambda ak, x, it: [it.layout.is_all_materialized, it]),
    "mixin_class": _mixin,
}

_BY_DTYPE_TOO: Table = {
    "type": lambda ak, x: ak.type(x.array),
    "enforce_type": lambda ak, x: ak.enforce_type(x.array, x.once(_wider_type)),
}

OPERATIONS = {**table(_BY_LAYOUT, axes=BY_LAYOUT), **table(_BY_DTYPE_TOO)}
