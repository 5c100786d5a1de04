"""What an operation is, and those of the suite `matrix`.

Each is a function of the `ak` module and a case's Operands. The module is a parameter so that coverage can
see which of its functions an operation uses.
"""

from __future__ import annotations

from typing import Any, Callable, Dict, NamedTuple, Union

import numpy as np

from .layouts import TRIPLE, Operands
from .snapshot import as_copy_of, leaves

Function = Callable[[Any, Operands], Any]

BY_LAYOUT, BY_DTYPE = ("layout",), ("dtype",)


class Operation(NamedTuple):
    function: Function
    raises: str | None = None  # part of the message of the error that it must end in
    # Given the result too, it stands for one that has several right answers, or that is not Awkward's own.
    compared: Callable[[Any, Operands, Any], Any] | None = None
    answer: Any = None  # the result, if it is the same for every input
    axes: tuple[str, ...] = (*BY_LAYOUT, *BY_DTYPE)  # those that its input depends on, besides the shape
    needs: str | None = None  # an optional package, by the name that imports it
    device: str | None = None  # "cpu" or "gpu", if it runs on only that one


Table = Dict[str, Union[Function, Operation]]


def table(entries: Table, prefix: str = "", **shared: Any) -> dict[str, Operation]:
    """Operations that have those fields in common."""
    return {
        prefix + name: (entry if isinstance(entry, Operation) else Operation(entry))._replace(**shared)
        for name, entry in entries.items()
    }


OUT_OF_RANGE = "index out of range"

_SLICES: Table = {
    "slice_at": lambda ak, x: x.array[:, 0],
    "slice_range": lambda ak, x: x.array[:, ::2],
    "slice_array": lambda ak, x: x.array[:, x.ends],
    "slice_jagged": lambda ak, x: x.array[:, x.jagged],
    "slice_advanced": lambda ak, x: x.array[x.every_row, x.zeros, x.zeros],
    "slice_spread": lambda ak, x: x.array[x.every_row, :],
    "slice_mask": lambda ak, x: x.array[x.condition],
    "slice_inner_at": lambda ak, x: x.array[:, :, -1],
    "slice_inner_range": lambda ak, x: x.array[:, :, 1:],
    "slice_inner_array": lambda ak, x: x.array[:, :, x.ends],
    "slice_missing": lambda ak, x: x.array[:, x.ends_and_none],
    "slice_jagged_missing": lambda ak, x: x.array[x.picks_with_none],
    "slice_missing_jagged": lambda ak, x: x.array[x.picks_or_none],
    "slice_doubly_jagged": lambda ak, x: x.array[x.deep_picks],
}

_STRUCTURE: Table = {
    "num": lambda ak, x: ak.num(x.array, axis=1),
    "flatten": lambda ak, x: ak.flatten(x.array, axis=1),
    "flatten_inner": lambda ak, x: ak.flatten(x.nested, axis=2),
    "flatten_axis0": lambda ak, x: ak.flatten(x.array, axis=0),
    "flatten_union": lambda ak, x: ak.flatten(x.mixed, axis=1),
    "unflatten": lambda ak, x: ak.unflatten(x.array, x.ones),
    "ravel": lambda ak, x: ak.ravel(x.array),
    "local_index": lambda ak, x: ak.local_index(x.array, axis=1),
    "local_index_axis0": lambda ak, x: ak.local_index(x.array, axis=0),
    "to_regular": lambda ak, x: ak.to_regular(x.array, axis=1),
    "from_regular": lambda ak, x: ak.from_regular(x.array, axis=-1),
    "to_packed": Operation(
        lambda ak, x: ak.to_packed(x.array),
        compared=lambda ak, x, it: {"packed": it, "numbers held": [leaf.size for leaf in leaves(it.layout)]},
    ),
    "firsts": lambda ak, x: ak.firsts(x.array, axis=1),
    "singletons": lambda ak, x: ak.singletons(x.array, axis=0),
    "run_lengths": lambda ak, x: ak.run_lengths(x.numbers),
    "copy": Operation(lambda ak, x: ak.copy(x.array), compared=lambda ak, x, it: as_copy_of(x.array, it)),
    "is_valid": lambda ak, x: ak.is_valid(x.array),
    "validity_error": lambda ak, x: ak.validity_error(x.array),
    "transform": lambda ak, x: ak.transform(lambda layout, **_: None, x.array),
    "from_buffers": lambda ak, x: ak.from_buffers(*x.buffers, backend=x.backend),
    "categories": lambda ak, x: ak.categories(x.array),
    "from_categorical": lambda ak, x: ak.from_categorical(x.array),
    "is_categorical": lambda ak, x: ak.is_categorical(x.array),
    "with_parameter": lambda ak, x: ak.with_parameter(x.array, "unit", "GeV"),
    "without_parameters": lambda ak, x: ak.without_parameters(x.array),
}

_MISSING_VALUES: Table = {
    "pad_none": lambda ak, x: ak.pad_none(x.array, x.width + 2, axis=1),
    "pad_clip": lambda ak, x: ak.pad_none(x.array, x.width - 1, axis=1, clip=True),
    "pad_axis0": lambda ak, x: ak.pad_none(x.array, x.rows + 2, axis=0),
    "drop_none": lambda ak, x: ak.drop_none(x.array, axis=0),
    "drop_none_inner": lambda ak, x: ak.drop_none(x.holes, axis=1),
    "fill_none": lambda ak, x: ak.fill_none(x.array, 0, axis=0),
    "fill_none_inner": lambda ak, x: ak.fill_none(x.holes, 0, axis=1),
    "is_none": lambda ak, x: ak.is_none(x.array, axis=0),
    "mask": lambda ak, x: ak.mask(x.array, x.condition),
    "nan_to_none": lambda ak, x: ak.nan_to_none(x.nans),
    "nan_to_num": lambda ak, x: ak.nan_to_num(x.nans),
}

_COMBINING: Table = {
    "concatenate": lambda ak, x: ak.concatenate([x.array, x.other], axis=0),
    "concatenate_axis1": lambda ak, x: ak.concatenate([x.array, x.other], axis=1),
    "concatenate_unlike": lambda ak, x: ak.concatenate([x.array, x.zeros, x.mixed], axis=0),
    "broadcast_arrays": lambda ak, x: ak.broadcast_arrays(x.array, x.other),
    "broadcast_rows": lambda ak, x: ak.broadcast_arrays(x.array, x.every_row),
    "broadcast_fields": lambda ak, x: ak.broadcast_fields(x.array, x.other),
    "where": lambda ak, x: ak.where(x.condition, x.array, x.other),
    "combinations": lambda ak, x: ak.combinations(x.short, 2, axis=1),
    "argcombinations": lambda ak, x: ak.argcombinations(x.short, 2, axis=1),
    "cartesian": lambda ak, x: ak.cartesian([x.short, x.short], axis=1),
    "argcartesian": lambda ak, x: ak.argcartesian([x.short, x.short], axis=1),
    "almost_equal": lambda ak, x: ak.almost_equal(x.array, x.array),
    "array_equal": lambda ak, x: ak.array_equal(x.array, x.array),
    "isclose": lambda ak, x: ak.isclose(x.array, x.other),
}

_RECORDS: Table = {
    "zip": lambda ak, x: ak.zip({"a": x.array, "b": x.other}),
    "zip_no_broadcast": lambda ak, x: ak.zip_no_broadcast({"a": x.numbers, "b": x.nans}),
    "unzip": lambda ak, x: ak.unzip(x.records),
    "with_field": lambda ak, x: ak.with_field(x.records, x.array, "c"),
    "without_field": lambda ak, x: ak.without_field(x.records, "b"),
    "with_name": lambda ak, x: ak.with_name(x.records, "Pair"),
    "merge_option_of_records": lambda ak, x: ak.merge_option_of_records(x.array),
    "merge_union_of_records": lambda ak, x: ak.merge_union_of_records(x.array),
}

_VALUES: Table = {
    "values_astype": lambda ak, x: ak.values_astype(x.array, "float64"),
    "full_like": lambda ak, x: ak.full_like(x.array, 2),
    "zeros_like": lambda ak, x: ak.zeros_like(x.array),
    "ones_like": lambda ak, x: ak.ones_like(x.array),
    "real": lambda ak, x: ak.real(x.array),
    "imag": lambda ak, x: ak.imag(x.array),
    "round": lambda ak, x: ak.round(x.array),
    "ptp": lambda ak, x: ak.ptp(x.array, axis=-1),
}

_STRINGS: Table = {
    "strings_length": lambda ak, x: ak.num(x.strings, axis=2),
    "strings_upper": Operation(lambda ak, x: ak.str.upper(x.strings), needs="pyarrow", device="cpu"),
    "strings_sort": lambda ak, x: ak.sort(x.strings),
    "strings_argsort": lambda ak, x: ak.argsort(x.strings),
    "strings_astype": lambda ak, x: ak.strings_astype(x.numerals, "int64"),
    "strings_to_numpy": lambda ak, x: ak.to_numpy(x.strings),
}

_ORDER: Table = {
    "sort": lambda ak, x: ak.sort(x.array, axis=-1),
    "sort_unstable": lambda ak, x: ak.sort(x.array, axis=-1, stable=False),
    "sort_descending": lambda ak, x: ak.sort(x.array, axis=-1, ascending=False),
    "sort_axis0": lambda ak, x: ak.sort(x.numbers, axis=0),
    "sort_holes": lambda ak, x: ak.sort(x.holes, axis=-1),
    "sort_nans": lambda ak, x: ak.sort(x.nans, axis=-1),
    "argsort": lambda ak, x: ak.argsort(x.array, axis=-1),
    "argsort_descending": lambda ak, x: ak.argsort(x.array, axis=-1, ascending=False),
    "argsort_holes": lambda ak, x: ak.argsort(x.holes, axis=-1),
    "argmax_holes": lambda ak, x: ak.argmax(x.holes, axis=-1),
    "argmax_holes_axis0": lambda ak, x: ak.argmax(x.holes, axis=0),
    "argmax_masked": lambda ak, x: ak.argmax(x.masked, axis=-1),
    "argmax_masked_axis0": lambda ak, x: ak.argmax(x.masked, axis=0),
}

_STATISTICS: Table = {
    "angle": lambda ak, x: ak.angle(x.array),
    "moment": lambda ak, x: ak.moment(x.array, 3, axis=-1),
    "corr": lambda ak, x: ak.corr(x.array, x.other, axis=-1),
    "covar": lambda ak, x: ak.covar(x.array, x.other, axis=-1),
    "linear_fit": lambda ak, x: ak.linear_fit(x.array, x.other, axis=-1),
    "softmax": lambda ak, x: ak.softmax(x.array, axis=-1),
}

_EXACT_REDUCERS = ["sum", "min", "max", "argmin", "argmax", "count", "count_nonzero", "any", "all"]
_ROUNDING_REDUCERS = ["prod", "mean", "var", "std"]
_NAN_REDUCERS = ["sum", "min", "max", "argmin", "argmax", *_ROUNDING_REDUCERS]
_AXES = {"": -1, "_axis0": 0, "_axis1": 1, "_all": None}


def _reducer(name: str, axis: int | None) -> Operation:
    return Operation(lambda ak, x: getattr(ak, name)(x.factors if name == "prod" else x.array, axis=axis))


def _nan_reducer(name: str) -> Operation:
    return Operation(
        lambda ak, x: getattr(ak, f"nan{name}")(x.factors_and_nans if name == "prod" else x.nans, axis=-1)
    )


def _values_in_order(ak: Any, x: Operands, order: Any) -> Any:
    if x.layout == "record":
        return [_pick(ak, x.array[field], order[field]) for field in order.fields]
    return _pick(ak, x.array, order)


def _pick(ak: Any, array: Any, order: Any) -> Any:
    triples, positions = (
        ak.to_numpy(ak.ravel(ak.drop_none(ak.to_backend(it, "cpu")))) for it in (array, order)
    )
    return np.take_along_axis(triples.reshape(-1, TRIPLE), positions.reshape(-1, TRIPLE), axis=1)


OPERATIONS: dict[str, Operation] = {
    **table(_SLICES),
    "slice_bounds": Operation(
        lambda ak, x: x.array[x.every_row, x.past_the_end, x.zeros], raises=OUT_OF_RANGE
    ),
    **{
        name + suffix: _reducer(name, axis)
        for name in _EXACT_REDUCERS + _ROUNDING_REDUCERS
        for suffix, axis in _AXES.items()
    },
    **{f"nan{name}": _nan_reducer(name) for name in _NAN_REDUCERS},
    **table({**_STATISTICS, **_STRUCTURE, **_MISSING_VALUES, **_COMBINING, **_RECORDS, **_VALUES}),
    **table(_STRINGS, axes=BY_LAYOUT),
    **table(_ORDER),
    # Ties may come in any order.
    "argsort_unstable": Operation(
        lambda ak, x: ak.argsort(x.array, axis=-1, stable=False), compared=_values_in_order
    ),
    # Buffers may be cut and named in any way that gives the array back.
    "to_buffers": Operation(
        lambda ak, x: ak.to_buffers(x.array),
        compared=lambda ak, x, buffers: ak.from_buffers(*buffers, backend=x.backend),
    ),
}
