"""Translates the nested and nullable columns of Arrow, Awkward and Polars.

Types are compared, and how the buffers are laid out is not. Times are ticks of their type's unit.
"""

from __future__ import annotations

import array
import sys
from typing import Any

from . import arrays, forms
from .forms import ELEMENT_TYPES, Elements, Opaque, Pairs, is_instance

_ARROW_FLOATS = {"halffloat": "float16", "float": "float32", "double": "float64"}
_ARROW_TIMES = ("timestamp[", "date32[", "date64[", "time32[", "time64[", "duration[")
_TYPECODES = {
    "float32": "f",
    "float64": "d",
    **{f"int{bits}": code for bits, code in zip((8, 16, 32, 64), "bhiq")},
    **{f"uint{bits}": code for bits, code in zip((8, 16, 32, 64), "BHIQ")},
}


def _arrow_field(field: Any) -> str:
    return _arrow_type(field.type) + ("" if field.nullable else " not null")


def _arrow_type(kind: Any) -> str:
    """As Arrow prints it, less the name of a list's items, which Arrow does not compare."""
    arrow = sys.modules["pyarrow"]
    if arrow.types.is_struct(kind):
        return "struct<" + ", ".join(f"{field.name}: {_arrow_field(field)}" for field in kind) + ">"
    if arrow.types.is_map(kind):
        order = ", keys_sorted" if kind.keys_sorted else ""
        return f"map<{_arrow_type(kind.key_type)}, {_arrow_field(kind.item_field)}{order}>"
    if hasattr(kind, "value_field"):
        size = f"[{kind.list_size}]" if hasattr(kind, "list_size") else ""
        return f"{str(kind).partition('<')[0]}<{_arrow_field(kind.value_field)}>{size}"
    return str(kind)


def _arrow_number(kind: Any) -> str | None:
    name = _ARROW_FLOATS.get(str(kind), str(kind))
    return name if name in ELEMENT_TYPES else None


def _arrow_bytes(values: Any) -> bytes:
    if values.type == "bool":
        values = values.cast("uint8")
    size = values.type.bit_width // 8
    return bytes(values.buffers()[1].slice(values.offset * size, len(values) * size)) if len(values) else b""


def _arrow_present(values: Any) -> object:
    arrow, kind = sys.modules["pyarrow"], values.type
    if str(kind).startswith(_ARROW_TIMES):
        return Elements(f"int{kind.bit_width}", [len(values)], _arrow_bytes(values))
    if number := _arrow_number(kind):
        return Elements(number, [len(values)], _arrow_bytes(values))
    if arrow.types.is_struct(kind):
        fields = zip(kind, values.flatten())
        return forms.records(len(values), Pairs((field.name, arrow_column(child)) for field, child in fields))
    if arrow.types.is_map(kind):
        return _arrow_present(values.cast(arrow.list_(arrow.struct([kind.key_field, kind.item_field]))))
    lengths = _arrow_present(values.value_lengths().cast("int64"))
    return forms.lists(lengths, arrow_column(values.flatten()))


def arrow_column(values: Any) -> object:
    arrow, kind = sys.modules["pyarrow"], values.type
    is_wrapper = hasattr(kind, "storage_type") or hasattr(kind, "value_type")
    is_fixed = str(kind).startswith(_ARROW_TIMES) or _arrow_number(kind)
    if not (is_wrapper or is_fixed or arrow.types.is_struct(kind) or arrow.types.is_map(kind)):
        return values.to_pylist()
    if isinstance(values, arrow.ChunkedArray):
        values = values.combine_chunks()
    if hasattr(kind, "storage_type"):
        return arrow_column(values.storage)
    if arrow.types.is_dictionary(kind):
        decoded = arrow_column(values.dictionary_decode())
        # An ordered value is also its place in the order.
        return (
            forms.records(len(values), [decoded, arrow_column(values.indices)]) if kind.ordered else decoded
        )
    if hasattr(kind, "run_end_type"):
        from pyarrow import compute

        return arrow_column(compute.run_end_decode(values))
    if values.null_count:
        return forms.optional(_arrow_bytes(values.is_null()), _arrow_present(values.drop_null()))
    return _arrow_present(values)


def from_arrow(value: Any) -> object:
    arrow = sys.modules["pyarrow"]
    if isinstance(value, (arrow.Table, arrow.RecordBatch)):
        columns = Pairs(zip(value.schema.names, map(arrow_column, value.columns)))
        return forms.titled("an Arrow table", columns, schema=value.schema, num_rows=value.num_rows)
    if isinstance(value, (arrow.Array, arrow.ChunkedArray)):
        is_plain = bool(_arrow_number(value.type)) and not value.null_count
        return forms.titled(
            "an Arrow array", arrow_column(value), bare=is_plain, type=_arrow_type(value.type)
        )
    if isinstance(value, arrow.Scalar):
        is_time = str(value.type).startswith(_ARROW_TIMES)
        content = value.value if is_time else value.as_py()
        return forms.titled("an Arrow scalar", content, bare=not is_time, type=_arrow_type(value.type))
    if isinstance(value, arrow.Schema):
        return [f"{field.name}: {_arrow_field(field)}" for field in value]
    if isinstance(value, arrow.DataType):
        return forms.titled("an Arrow type", _arrow_type(value))
    return value.to_pybytes() if isinstance(value, arrow.Buffer) else Opaque(value)


def _awkward_type(kind: Any) -> Any:
    """With fields and the members of unions sorted, since Awkward does not compare their order."""
    types = sys.modules["awkward"].types
    if isinstance(kind, types.RecordType):
        names = None if kind.is_tuple else sorted(kind.fields)
        contents = kind.contents if names is None else [kind.contents[kind.fields.index(it)] for it in names]
        return types.RecordType([_awkward_type(it) for it in contents], names, parameters=kind.parameters)
    if isinstance(kind, types.UnionType):
        return types.UnionType(sorted(map(_awkward_type, kind.contents), key=str), parameters=kind.parameters)
    if isinstance(kind, types.RegularType):
        return types.RegularType(_awkward_type(kind.content), kind.size, parameters=kind.parameters)
    if isinstance(kind, (types.ListType, types.OptionType)):
        return type(kind)(_awkward_type(kind.content), parameters=kind.parameters)
    return kind


def _awkward_column(layout: Any) -> object:
    if layout.is_unknown:
        return []
    if layout.is_numpy:
        return arrays.column(layout.to_backend_array())
    if layout.is_option:
        missing = layout.mask_as_bool(valid_when=False).astype(bool)
        return forms.optional(missing.tobytes(), _awkward_column(layout.project()))
    if layout.is_indexed:
        return _awkward_column(layout.project())
    if layout.parameter("__array__") in ("string", "bytestring"):
        return layout.to_list()
    if layout.is_list:
        packed = layout.to_ListOffsetArray64(True)
        offsets = packed.offsets.data
        return forms.lists(offsets[1:] - offsets[:-1], _awkward_column(packed.content[: int(offsets[-1])]))
    if layout.is_record:
        fields = [_awkward_column(layout.content(field)[: len(layout)]) for field in layout.fields]
        return forms.records(len(layout), fields if layout.is_tuple else Pairs(zip(layout.fields, fields)))
    members = [_awkward_column(layout.project(tag)) for tag in range(len(layout.contents))]
    return forms.choices(layout.tags.data.tobytes(), members)


def from_awkward(value: Any) -> object:
    awkward = sys.modules["awkward"]
    if is_instance(value, "awkward.forms", "Form"):
        return forms.titled("an Awkward form", value.to_dict())
    if type(value).__module__.startswith("awkward.types"):
        return forms.titled("an Awkward type", str(value))
    if not isinstance(value, (awkward.Array, awkward.Record, awkward.ArrayBuilder)):
        return awkward.Array(value) if hasattr(value, "is_numpy") else Opaque(value)
    if isinstance(value, awkward.ArrayBuilder):
        return value.snapshot()
    if awkward.__version__.startswith("1."):
        return forms.titled("an Awkward array", value.to_list(), type=str(value.type))
    if isinstance(value, awkward.Record):
        fields = [value[field] for field in value.fields]
        content = fields if value.is_tuple else Pairs(zip(value.fields, fields))
        return forms.titled(
            "an Awkward record", content, type=str(_awkward_type(value.layout.array.form.type))
        )
    layout = awkward.to_backend(value, "cpu").layout
    kind = str(_awkward_type(layout.form.type))
    axes = getattr(value, "named_axis", {})
    is_plain = kind in ELEMENT_TYPES and not axes
    return forms.titled(
        "an Awkward array", _awkward_column(layout), bare=is_plain, type=kind, named_axis=axes
    )


def _polars_column(series: Any) -> object:
    polars, dtype = sys.modules["polars"], series.dtype
    code = _TYPECODES.get(str(dtype).lower())
    if not (code or dtype.is_nested() or dtype.is_temporal()):
        return series.to_list()
    if series.null_count():
        return forms.optional(bytes(series.is_null().to_list()), _polars_column(series.drop_nulls()))
    if code:
        return Elements(str(dtype).lower(), [len(series)], array.array(code, series.to_list()).tobytes())
    if dtype.is_temporal():
        return _polars_column(series.to_physical())
    if dtype == polars.Struct:
        fields = Pairs((name, _polars_column(series.struct.field(name))) for name in series.struct.fields)
        return forms.records(len(series), fields)
    if dtype == polars.Array:
        series = series.arr.to_list()
    lengths = series.list.len().cast(polars.Int64)
    return forms.lists(_polars_column(lengths), _polars_column(series.filter(lengths > 0).explode()))


def from_polars(value: Any) -> object:
    polars = sys.modules["polars"]
    if isinstance(value, polars.Series):
        return forms.titled("a Polars series", _polars_column(value), name=value.name, dtype=str(value.dtype))
    if isinstance(value, polars.DataFrame):
        columns = Pairs((series.name, _polars_column(series)) for series in value.get_columns())
        schema = [f"{name}: {dtype}" for name, dtype in value.schema.items()]
        return forms.titled("a Polars frame", columns, schema=schema, height=value.height)
    return Opaque(value)
