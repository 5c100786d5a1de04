"""Turns an operation's result into plain data that depends on its type and values, and not on its layout.

to_list() would do that too, but takes a second on the larger shapes, and gives tolerances no dtypes to go by.
"""

from __future__ import annotations

import zlib
from typing import Any

import awkward as ak
import numpy as np

# matrixd keeps every case's outcome until the other side has run: tens of gigabytes, were arrays whole.
_BLOCK = 4096


def _numbers(array: Any, rounds: bool) -> Any:
    is_float = array.dtype.kind in "fc"
    if array.size <= _BLOCK or (rounds and is_float):
        return array
    flat = np.ascontiguousarray(array).reshape(-1)
    if is_float:
        flat = np.where(np.isnan(flat), np.nan, flat + 0)  # one NaN, and one zero
    sums = [zlib.crc32(flat[start : start + _BLOCK].tobytes()) for start in range(0, len(flat), _BLOCK)]
    return {"array": f"{array.dtype}{list(array.shape)}", f"CRC of each {_BLOCK} elements": sums}


def _columns(layout: Any, rounds: bool) -> Any:
    if layout.is_unknown:
        return None
    if layout.is_numpy:
        if layout.data.ndim > 1:
            return _columns(layout.to_RegularArray(), rounds)
        return _numbers(layout.data, rounds)
    if layout.is_option:
        present = np.asarray(layout.mask_as_bool(valid_when=True))
        return {"present": _numbers(present, rounds), "content": _columns(layout.project(), rounds)}
    if layout.is_indexed:
        return _columns(layout.project(), rounds)
    if layout.is_list:
        packed = layout.to_ListOffsetArray64(True)
        offsets = packed.offsets.data
        content = packed.content[: int(offsets[-1])]
        return {"offsets": _numbers(offsets, rounds), "content": _columns(content, rounds)}
    if layout.is_record:
        return {field: _columns(layout.content(field), rounds) for field in layout.fields}
    kinds = [_columns(layout.project(tag), rounds) for tag in range(len(layout.contents))]
    return {"tags": _numbers(layout.tags.data, rounds), "contents": kinds}


def snapshot(value: Any, rounds: bool) -> Any:
    """With `rounds`, floats are kept whole for the tolerances. Any other long array becomes checksums."""
    if isinstance(value, ak.Array):
        return {"type": str(value.type), "values": _columns(ak.to_backend(value, "cpu").layout, rounds)}
    if isinstance(value, ak.Record):
        return {field: snapshot(value[field], rounds) for field in value.fields}
    if isinstance(value, (list, tuple)):
        return [snapshot(item, rounds) for item in value]
    if hasattr(value, "__cuda_array_interface__"):
        value = value.get()
    if isinstance(value, np.ndarray) and not isinstance(value, np.ma.MaskedArray):
        return _numbers(value, rounds) if value.ndim else value.item()
    # One backend gives a Python number where another gives NumPy's.
    return value.item() if isinstance(value, np.generic) else value
