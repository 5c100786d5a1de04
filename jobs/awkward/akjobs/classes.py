"""The suite `classes`: the members of Array, Record and ArrayBuilder."""

from __future__ import annotations

import copy
import pickle
from typing import Any, Callable, Dict

import awkward
import numpy as np

from . import foreign
from .catalogue import BY_LAYOUT, Function, Operation, Table, table
from .layouts import Operands
from .snapshot import as_copy_of, exact

_Members = Dict[str, Callable[[Any], Any]]


def _builder(x: Operands) -> Any:
    builder = awkward.ArrayBuilder(behavior=x.labelled.behavior, attrs={"run": 7})
    builder.extend(x.grid.tolist())
    return builder


def _record(x: Operands) -> Any:
    return x.labelled[-1]


def _record_with_ufunc(x: Operands) -> Any:
    return awkward.Record(_record(x), behavior={(np.negative, "pair"): lambda pair: pair.b - pair.a})


def _rows(x: Operands) -> Any:
    return (64 * x.grid).astype(np.int64).tolist()


def _numbered_rows(x: Operands) -> Any:
    return {"row": list(range(x.rows)), "x": _rows(x)}


def _bytes(x: Operands) -> Any:
    return awkward.Array(x.bytestrings.layout.content.content)


def _on(subject: Callable[[Operands], Any], members: _Members) -> Table:
    def bind(name: str) -> Operation:
        return Operation(lambda ak, x: members[name](x.once(subject)), compared=_READERS.get(name))

    return {name: bind(name) for name in members}


def _with_field(it: Any) -> Any:
    changed = copy.copy(it)
    changed["c"] = 7
    return changed


def _without_field(it: Any) -> Any:
    changed = copy.copy(it)
    del changed["a"]
    return changed


def _with_attrs(it: Any) -> Any:
    changed = copy.copy(it)
    changed.attrs = {"run": 8}
    return changed


def _from_old_pickle(it: Any) -> Any:
    """Pickles of early releases hold a state, where later ones name a function."""
    is_record = isinstance(it, awkward.Record)
    form, length, buffers = awkward.to_buffers(it.layout.array if is_record else it)
    restored = object.__new__(type(it))
    restored.__setstate__((form, length, buffers, None, *([it.layout.at] if is_record else [])))
    return restored


def _copies(subject: Callable[[Operands], Any]) -> Table:
    def bind(copier: Callable[[Any], Any]) -> Operation:
        return Operation(
            lambda ak, x: copier(x.once(subject)), compared=lambda ak, x, it: as_copy_of(x.once(subject), it)
        )

    return {"__copy__": bind(copy.copy), "__deepcopy__": bind(copy.deepcopy)}


def _numba_type(subject: Callable[[Operands], Any]) -> Table:
    """The type's name is Awkward's business. What counts is that code compiled for it gets the subject."""
    return {
        "numba_type": Operation(
            lambda ak, x: x.once(subject).numba_type,
            compared=lambda ak, x, result: foreign.compiled_identity(result)(x.once(subject)),
        )
    }


_READERS: dict[str, Callable[[Any, Operands, Any], Any]] = {
    "tolist": lambda ak, x, result: exact(result),
    "to_list": lambda ak, x, result: exact(result),
    "__arrow_array__": lambda ak, x, result: foreign.read_arrow(result),
    "__dir__": lambda ak, x, result: [name in result for name in ("a", "b", "c", "to_list")],
}

_OF_ALL: _Members = {
    "attrs": lambda it: it.attrs["run"],
    "behavior": lambda it: dict(it.behavior),
    "type": lambda it: it.type,
    "typestr": lambda it: it.typestr,
    "tolist": lambda it: it.tolist(),
    "to_list": lambda it: it.to_list(),
}

_PRINTED: _Members = {
    "__str__": str,
    "__repr__": repr,
    "show": lambda it: it.show(stream=None, type=True),
}

_OF_RECORDS: _Members = {
    "layout": lambda it: it.layout,
    "fields": lambda it: it.fields,
    "is_tuple": lambda it: it.is_tuple,
    "nbytes": lambda it: it.nbytes,
    "named_axis": lambda it: it.named_axis,
    "positional_axis": lambda it: it.positional_axis,
    "__getitem__": lambda it: it[["b"]],
    "__getattr__": lambda it: it.b,
    "__setitem__": _with_field,
    "__delitem__": _without_field,
    "__setattr__": _with_attrs,
    "__dir__": dir,
}

_PICKLED: _Members = {
    "__reduce_ex__": lambda it: pickle.loads(pickle.dumps(it, protocol=5)),
    "__setstate__": _from_old_pickle,
}

_OF_NUMBERS: _Members = {
    "__len__": len,
    "to_numpy": lambda it: it.to_numpy(),
    "__array__": np.asarray,
}

_ARROW: _Members = {"__arrow_array__": lambda it: it.__arrow_array__()}

_ARRAY: Table = {
    **_on(lambda x: x.labelled, {**_OF_ALL, **_OF_RECORDS}),
    **_copies(lambda x: x.labelled),
    "__dask_tokenize__": lambda ak, x: [
        x.array.__dask_tokenize__() == it.__dask_tokenize__() for it in (x.array, x.numbers)
    ],
    "ndim": lambda ak, x: x.array.ndim,
    "mask": lambda ak, x: x.array.mask[x.condition],
    "__iter__": Operation(
        lambda ak, x: list(x.numbers), compared=lambda ak, x, rows: exact(ak.to_list(rows))
    ),
    "__bool__": lambda ak, x: [bool(x.condition[:1]), bool(x.condition[1:2])],
}

_ARRAY_ON_CPU: Table = {
    **_on(lambda x: x.labelled, {**_PRINTED, **_PICKLED}),
    **_on(lambda x: x.numbers, _OF_NUMBERS),
}

_ARRAY_ARITHMETIC: Table = {
    "__array_ufunc__": lambda ak, x: np.multiply(x.array, x.array),
    "__array_ufunc__broadcast": lambda ak, x: x.array + x.every_row,
    "__array_function__": lambda ak, x: np.sum(x.array, axis=-1),
}

_CPP: Table = {
    # The name has a hash in it, which differs between processes.
    "cpp_type": Operation(
        lambda ak, x: x.array.cpp_type,
        compared=lambda ak, x, name: name == type(x.array.__cast_cpp__()).__cpp_name__,
    ),
    "__cast_cpp__": Operation(
        lambda ak, x: x.irregular.__cast_cpp__(),
        compared=lambda ak, x, view: exact([list(view[row]) for row in range(view.size())]),
    ),
}

_RECORD: Table = {
    "__array_ufunc__": lambda ak, x: np.negative(x.once(_record_with_ufunc)),
    **_on(_record, {**_OF_ALL, **_OF_RECORDS}),
    **_copies(_record),
    "__bool__": Operation(lambda ak, x: bool(x.once(_record)), raises="ambiguous"),
}


def _list(builder: Any, row: list[int]) -> None:
    with builder.list():
        builder.extend(row)


def _tuples(builder: Any, row: list[int]) -> None:
    for number in row:
        with builder.tuple(2):
            builder.index(1).integer(number)


def _records(builder: Any, row: list[int]) -> None:
    for number in row:
        with builder.record("point"):
            builder.field("x" if number % 3 else "y").integer(number)


def _each(add: Callable[[Any, int], Any]) -> Callable[[Any, list[int]], Any]:
    return lambda builder, row: [add(builder, number) for number in row]


# Each adds one row of numbers to a builder.
_FILLS: dict[str, Callable[[Any, list[int]], Any]] = {
    "null": _each(lambda b, n: b.integer(n) if n % 3 else b.null()),
    "boolean": _each(lambda b, n: b.boolean(n > 0)),
    "integer": _each(lambda b, n: b.integer(n)),
    "real": _each(lambda b, n: b.real(n / 64)),
    "complex": _each(lambda b, n: b.complex(complex(n, 1))),
    "datetime": _each(lambda b, n: b.datetime(np.datetime64(n, "s"))),
    "timedelta": _each(lambda b, n: b.timedelta(np.timedelta64(n, "ms"))),
    "string": lambda b, row: b.string(f"é{row}"),
    "bytestring": lambda b, row: b.bytestring(str(row).encode()),
    "append": _each(lambda b, n: b.append([n, n / 2, None, str(n), [n], {"x": n}][n % 6])),
    "extend": lambda b, row: b.extend(row),
    "list": _list,
    "tuple": _tuples,
    "record": _records,
    "begin_list": lambda b, row: (b.begin_list(), b.extend(row), b.end_list()),
    "begin_tuple": _each(lambda b, n: (b.begin_tuple(2), b.index(n % 2).integer(n), b.end_tuple())),
    "begin_record": _each(lambda b, n: (b.begin_record(), b.field("x").integer(n), b.end_record())),
}


def _filled(add: Callable[[Any, list[int]], Any]) -> Function:
    def fill(ak: Any, x: Operands) -> Any:
        builder = ak.ArrayBuilder()
        for row in x.once(_rows):
            add(builder, row)
        return builder.snapshot()

    return fill


def _holding(ak: Any, value: Any) -> Any:
    builder = ak.ArrayBuilder()
    builder.append(value)
    return builder


_BUILDER: Table = {
    **{name: _filled(add) for name, add in _FILLS.items()},
    **_on(_builder, {**_OF_ALL, **_PRINTED, **_OF_NUMBERS, "snapshot": lambda it: it.snapshot()}),
    "__bool__": lambda ak, x: [bool(_holding(ak, 0)), bool(_holding(ak, 1))],
}

_FROM_PYTHON: Table = {
    "Array.__init__": lambda ak, x: ak.Array(x.once(_numbered_rows), with_name="event", check_valid=True),
    "Array.__bytes__": lambda ak, x: bytes(x.once(_bytes)),
    "Record.__init__": lambda ak, x: ak.Record(x.once(_numbered_rows), with_name="event"),
}

OPERATIONS = {
    **table(_ARRAY, "Array.", axes=BY_LAYOUT),
    **table(_ARRAY_ON_CPU, "Array.", axes=BY_LAYOUT, device="cpu"),
    **table(_ARRAY_ARITHMETIC, "Array."),
    **table(_on(lambda x: x.array, _ARROW), "Array.", axes=BY_LAYOUT, device="cpu", needs="pyarrow"),
    **table(_numba_type(lambda x: x.array), "Array.", axes=BY_LAYOUT, device="cpu", needs="numba"),
    **table(_CPP, "Array.", axes=(), device="cpu", needs="cppyy"),
    **table(_FROM_PYTHON, axes=(), device="cpu"),
    **table(_RECORD, "Record.", axes=()),
    **table(_on(_record, {**_PRINTED, **_PICKLED}), "Record.", axes=(), device="cpu"),
    **table(_numba_type(_record), "Record.", axes=(), device="cpu", needs="numba"),
    **table(_BUILDER, "ArrayBuilder.", axes=(), device="cpu"),
    **table(_on(_builder, _ARROW), "ArrayBuilder.", axes=(), device="cpu", needs="pyarrow"),
    **table(_numba_type(_builder), "ArrayBuilder.", axes=(), device="cpu", needs="numba"),
}
