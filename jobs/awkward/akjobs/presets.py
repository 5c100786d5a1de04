"""The public operations through which each migration suite's kernels are used, on valid and failing input."""

from __future__ import annotations

from typing import NamedTuple

from .catalogue import OPERATIONS, OUT_OF_RANGE, Function, Operation
from .layouts import INDEXED_KINDS


class Preset(NamedTuple):
    layout: str
    # By name, and then by input: "valid", or what is wrong with it.
    operations: dict[str, dict[str, Operation]]


def _valid(function: Function, bounds: Function | None = None) -> dict[str, Operation]:
    failing = {"bounds": Operation(bounds, raises=OUT_OF_RANGE)} if bounds else {}
    return {"valid": Operation(function), **failing}


def _field(outer: str, inner: str) -> dict[str, Operation]:
    def select(valid: bool) -> Function:
        key = (outer, inner, valid)
        return lambda ak, x: x.projections[key]["x"]

    return _valid(select(True), select(False))


PRESETS = {
    "indexed": Preset(
        "indexed",
        {
            f"field_{outer}_{inner}": _field(outer, inner)
            for outer in INDEXED_KINDS
            for inner in INDEXED_KINDS
        },
    ),
    "listarray": Preset(
        "list",
        {
            "slice_advanced": {"valid": OPERATIONS["slice_advanced"], "bounds": OPERATIONS["slice_bounds"]},
            "slice_jagged": _valid(
                lambda ak, x: x.array[:, x.jagged], lambda ak, x: x.array[:, x.jagged_past_the_end]
            ),
            "slice_spread": {"valid": OPERATIONS["slice_spread"]},
        },
    ),
    "listoffsetarray": Preset(
        "listoffset",
        {
            "to_regular": {
                "valid": Operation(lambda ak, x: ak.to_regular(x.numbers, axis=1)),
                "irregular": Operation(
                    lambda ak, x: ak.to_regular(x.irregular, axis=1), raises="not regular"
                ),
            },
            "drop_none": {"valid": OPERATIONS["drop_none_inner"]},
        },
    ),
    "regulararray": Preset(
        "regular",
        {
            "regular_at": _valid(lambda ak, x: x.numbers[:, -1], lambda ak, x: x.numbers[:, x.width]),
            "regular_range": _valid(lambda ak, x: x.numbers[:, 1::2]),
            "regular_reverse": _valid(lambda ak, x: x.numbers[:, ::-1]),
            "regular_advanced": _valid(lambda ak, x: x.numbers[:, x.ends]),
            "regular_spread": _valid(lambda ak, x: x.numbers[x.every_row, :]),
            "regular_broadcast": _valid(lambda ak, x: ak.broadcast_arrays(x.numbers, x.column)[1]),
            "regular_broadcast_ragged": _valid(
                lambda ak, x: ak.broadcast_arrays(ak.from_regular(x.numbers), x.column)[1]
            ),
        },
    ),
    "unionarray": Preset(
        "listoffset",
        {
            "flatten_union": {"valid": OPERATIONS["flatten_union"]},
            "concatenate_axis1": {"valid": OPERATIONS["concatenate_axis1"]},
        },
    ),
}
