"""The suite `options`: arguments and kinds of input that take functions of `matrix` down other paths."""

from __future__ import annotations

from typing import Any

import awkward
import numpy as np

from .catalogue import BY_DTYPE, BY_LAYOUT, Table, table
from .layouts import Operands, categorical


def _weights(x: Operands) -> Any:
    return abs(x.numbers) + 1


def _nonzero(x: Operands) -> Any:
    return x.numbers != 0


def _nonzero_or_none(x: Operands) -> Any:
    return x.holes != 0


def _optional_records(x: Operands) -> Any:
    return awkward.mask(x.records, x.condition)


def _union_of_records(x: Operands) -> Any:
    return awkward.concatenate([x.records, awkward.zip({"c": x.numbers}, depth_limit=1)])


def _overrun(x: Operands) -> Any:
    """Lists that go past the end of their content."""
    lists = x.irregular.layout
    return awkward.Array(lists.copy(content=lists.content[: x.shape.size // 2]))


def _negated(layout: Any, **_: Any) -> Any:
    return layout.copy(data=-layout.data) if layout.is_numpy else None


def _distinct_and_not(x: Operands) -> list[Any]:
    return [categorical(numbers, x.backend) for numbers in (np.unique(x.grid)[::-1], x.grid.reshape(-1))]


_ARITHMETIC: Table = {
    "sum_keepdims": lambda ak, x: ak.sum(x.array, axis=1, keepdims=True),
    "sum_mask_identity": lambda ak, x: ak.sum(x.holes, axis=-1, mask_identity=True),
    "min_initial": lambda ak, x: ak.min(x.array, axis=-1, initial=0, mask_identity=False),
    "mean_weighted": lambda ak, x: ak.mean(x.numbers, x.once(_weights), axis=-1),
    "var_weighted": lambda ak, x: ak.var(x.numbers, x.once(_weights), ddof=1, axis=-1),
}

_STRUCTURE: Table = {
    "slice_jagged_mask": lambda ak, x: x.numbers[x.once(_nonzero)],
    "slice_jagged_mask_missing": lambda ak, x: x.numbers[x.once(_nonzero_or_none)],
    "slice_ellipsis": lambda ak, x: x.array[..., 1],
    "slice_newaxis": lambda ak, x: x.array[:, np.newaxis],
    "slice_reverse": lambda ak, x: x.array[::-1, ::-1],
    "mask_jagged": lambda ak, x: ak.mask(x.numbers, x.once(_nonzero), valid_when=False),
    "where_jagged": lambda ak, x: ak.where(x.once(_nonzero), x.holes, 1),
    "transform_numbers": lambda ak, x: ak.transform(_negated, x.array),
    "num_axis0": lambda ak, x: ak.num(x.array, axis=0),
    "flatten_all": lambda ak, x: ak.flatten(x.holes, axis=None),
    "unflatten_regular": lambda ak, x: ak.unflatten(x.array, 1),
    "singletons_inner": lambda ak, x: ak.singletons(x.holes, axis=1),
    "is_none_inner": lambda ak, x: ak.is_none(x.masked, axis=1),
    "drop_none_all": lambda ak, x: ak.drop_none(x.holes),
    "fill_none_list": lambda ak, x: ak.fill_none(x.array, [], axis=0),
    "zip_depth_limit": lambda ak, x: ak.zip([x.array, x.numbers], depth_limit=1),
    "combinations_triples": lambda ak, x: ak.combinations(
        x.short, 3, replacement=True, fields=["a", "b", "c"]
    ),
    "cartesian_nested": lambda ak, x: ak.cartesian({"a": x.short, "b": x.short}, nested=True),
}

_COMPARING: Table = {
    "almost_equal_unlike": lambda ak, x: [ak.almost_equal(x.array, x.other, atol=it) for it in (0, 128)],
    "array_equal_unlike": lambda ak, x: ak.array_equal(x.array, x.other),
}

_RECORDS: Table = {
    "broadcast_fields_unlike": lambda ak, x: ak.broadcast_fields(x.records[["a"]], x.records[["b"]]),
    "merge_option_of_records_masked": lambda ak, x: ak.merge_option_of_records(
        x.once(_optional_records), axis=0
    ),
    "merge_union_of_records_unlike": lambda ak, x: ak.merge_union_of_records(
        x.once(_union_of_records), axis=0
    ),
}

_INVALID: Table = {
    "is_valid_overrun": lambda ak, x: ak.is_valid(x.once(_overrun)),
    # The message ends with a line of Awkward's source, which moves between versions.
    "validity_error_overrun": lambda ak, x: ak.validity_error(x.once(_overrun)).partition(" (in compiled")[0],
}

_CATEGORIES: Table = {
    "is_valid_categories": lambda ak, x: [ak.is_valid(it) for it in x.once(_distinct_and_not)],
}

OPERATIONS = {
    **table(_ARITHMETIC),
    **table({**_STRUCTURE, **_COMPARING, **_RECORDS}, axes=BY_LAYOUT),
    **table(_INVALID, axes=()),
    **table(_CATEGORIES, axes=BY_DTYPE),
}
