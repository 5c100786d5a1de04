"""Turns an operation's result into plain data that depends on its type and values, and not on its layout.

matrixd would compare the arrays themselves, but it keeps every case's outcome until the other side has run.
Offsets and other integers would add many gigabytes to those.
"""

from __future__ import annotations

import zlib
from typing import Any

import awkward as ak
import numpy as np

_BLOCK = 4096
_LONGEST_SHOWN = 16 * _BLOCK  # characters of Python values


def _numbers(array: Any) -> Any:
    """Floats are kept whole for the tolerances. Any other long array of values becomes checksums."""
    if array.size <= _BLOCK or array.dtype.kind in "fcO":
        return array
    flat = np.ascontiguousarray(array).reshape(-1)
    sums = [zlib.crc32(flat[start : start + _BLOCK].tobytes()) for start in range(0, len(flat), _BLOCK)]
    return {"array": f"{array.dtype}{list(array.shape)}", f"CRC of each {_BLOCK} elements": sums}


def _columns(layout: Any) -> Any:
    if layout.is_unknown:
        return None
    if layout.is_numpy:
        if layout.data.ndim > 1:
            return _columns(layout.to_RegularArray())
        return _numbers(layout.data)
    if layout.is_option:
        present = np.asarray(layout.mask_as_bool(valid_when=True))
        return {"present": _numbers(present), "content": _columns(layout.project())}
    if layout.is_indexed:
        return _columns(layout.project())
    if layout.is_list:
        packed = layout.to_ListOffsetArray64(True)
        offsets = packed.offsets.data
        content = packed.content[: int(offsets[-1])]
        return {"offsets": _numbers(offsets), "content": _columns(content)}
    if layout.is_record:
        return {field: _columns(layout.content(field)) for field in layout.fields}
    kinds = [_columns(layout.project(tag)) for tag in range(len(layout.contents))]
    return {"tags": _numbers(layout.tags.data), "contents": kinds}


def exact(value: Any) -> Any:
    """Python's own lists, numbers and strings, if they must not differ at all. Many become their text."""
    text = repr(value)
    return value if len(text) <= _LONGEST_SHOWN else text


def leaves(layout: Any) -> list[Any]:
    """The buffers of numbers, for the few operations whose point is what becomes of those."""
    if isinstance(layout, ak.record.Record):
        return leaves(layout.array)
    if layout.is_record or layout.is_union:
        return [leaf for content in layout.contents for leaf in leaves(content)]
    return [layout.data] if layout.is_numpy else leaves(layout.content)


def as_copy_of(original: Any, copy: Any) -> Any:
    def addresses(value: Any) -> set[int]:
        return {it.ctypes.data if isinstance(it, np.ndarray) else it.data.ptr for it in leaves(value.layout)}

    shares = bool(addresses(original) & addresses(copy))
    return {"copy": copy, "is the original": copy is original, "shares its numbers": shares}


def _labels(value: Any) -> dict[str, Any]:
    """Those of an Array or a Record, if it has any. Awkward keeps its own attributes under special names."""
    attrs = {key: item for key, item in value.attrs.items() if not key.startswith("__")}
    return {name: label for name, label in (("attrs", attrs), ("named_axis", value.named_axis)) if label}


def snapshot(value: Any) -> Any:
    if isinstance(value, ak.Array):
        return {
            "type": str(value.type),
            "values": _columns(ak.to_backend(value, "cpu").layout),
            **_labels(value),
        }
    if isinstance(value, ak.Record):
        fields = {field: snapshot(value[field]) for field in value.fields}
        return {"type": str(value.type), "fields": fields, **_labels(value)}
    if isinstance(value, ak.ArrayBuilder):
        return {"builder": snapshot(value.snapshot())}
    if isinstance(value, ak.contents.Content):
        return {"layout": snapshot(ak.Array(value))}
    if isinstance(value, ak.record.Record):
        return {"layout": snapshot(ak.Record(value))}
    if isinstance(value, (ak.types.Type, ak.types.ArrayType, ak.types.ScalarType)):
        return str(value)
    if isinstance(value, ak.forms.Form):
        return str(value.type)
    if isinstance(value, (list, tuple)):
        return [snapshot(item) for item in value]
    if isinstance(value, dict):
        return {key: snapshot(item) for key, item in value.items()}
    if isinstance(value, (str, bytes)) and len(value) > _LONGEST_SHOWN:
        return _numbers(np.frombuffer(value.encode() if isinstance(value, str) else value, np.uint8))
    if hasattr(value, "__cuda_array_interface__"):
        value = value.get()
    if isinstance(value, np.ndarray) and not isinstance(value, np.ma.MaskedArray):
        return _numbers(value) if value.ndim else value.item()
    # One backend gives a Python number where another gives NumPy's.
    return value.item() if isinstance(value, np.generic) else value
