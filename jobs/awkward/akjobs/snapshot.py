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


def _numbers(array: Any) -> Any:
    """Floats are kept whole for the tolerances. Any other long array becomes checksums."""
    if array.size <= _BLOCK or array.dtype.kind in "fc":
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


def snapshot(value: Any) -> Any:
    if isinstance(value, ak.Array):
        return {"type": str(value.type), "values": _columns(ak.to_backend(value, "cpu").layout)}
    if isinstance(value, ak.Record):
        return {field: snapshot(value[field]) for field in value.fields}
    if isinstance(value, (list, tuple)):
        return [snapshot(item) for item in value]
    if hasattr(value, "__cuda_array_interface__"):
        value = value.get()
    if isinstance(value, np.ndarray) and not isinstance(value, np.ma.MaskedArray):
        return _numbers(value) if value.ndim else value.item()
    # One backend gives a Python number where another gives NumPy's.
    return value.item() if isinstance(value, np.generic) else value
