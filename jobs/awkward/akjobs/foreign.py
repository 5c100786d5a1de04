"""Other libraries' objects and files: inputs for conversions, and their results as plain data.

A result is read by its own library, never by Awkward, so that a fault which both directions share is seen.
Each function imports what it needs, since every one of these packages is optional.
"""

from __future__ import annotations

import json
import struct
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from .layouts import Operands
from .snapshot import exact


def read_arrow(array: Any) -> Any:
    import pyarrow as pa

    if isinstance(array, pa.Table):
        return {name: read_arrow(array[name]) for name in array.column_names}
    if isinstance(array, pa.ChunkedArray):
        return read_arrow(array.combine_chunks())
    if isinstance(array, pa.ExtensionArray):
        return read_arrow(array.storage)
    if isinstance(array, pa.DictionaryArray):
        return read_arrow(array.dictionary_decode())
    if isinstance(array, pa.UnionArray):
        fields = [read_arrow(array.field(i)) for i in range(array.type.num_fields)]
        return {"tags": array.type_codes.to_numpy(), "index": array.offsets.to_numpy(), "fields": fields}
    valid = array.is_valid().to_numpy(zero_copy_only=False)
    present = array.drop_null()
    if isinstance(array, pa.StructArray):
        return {"valid": valid, "fields": {it.name: read_arrow(present.field(it.name)) for it in array.type}}
    if isinstance(array, pa.FixedSizeListArray):
        return {"valid": valid, "size": array.type.list_size, "items": read_arrow(present.flatten())}
    if isinstance(array, (pa.ListArray, pa.LargeListArray)):
        return {
            "valid": valid,
            "sizes": present.value_lengths().to_numpy(),
            "items": read_arrow(present.flatten()),
        }
    values = present.to_numpy(zero_copy_only=False)
    return {"valid": valid, "values": exact(values.tolist()) if values.dtype == object else values}


def read_parquet(path: Path) -> Any:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        return {"row groups": file.num_row_groups, "columns": read_arrow(file.read())}


def read_parquet_dataset(folder: Path) -> Any:
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_metadata(folder / "_metadata")
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    return sorted([Path(group.column(0).file_path).name, group.num_rows] for group in groups)


def read_feather(path: Path) -> Any:
    import pyarrow.feather

    return read_arrow(pyarrow.feather.read_table(path))


def read_safetensors(path: Path) -> Any:
    import safetensors

    with safetensors.safe_open(path, "np") as file:
        metadata = {
            key: json.loads(text)
            for key, text in sorted(file.metadata().items())
            if key in ("form", "length")
        }
        return {**metadata, "buffers": {key: file.get_tensor(key) for key in sorted(file.keys())}}


def read_frame(frame: Any) -> Any:
    flat = frame.reset_index()
    return {str(name): flat[name].to_numpy() for name in flat.columns}


def read_ragged_tensor(tensor: Any) -> Any:
    return [part.numpy() for part in (*tensor.nested_row_splits, tensor.flat_values)]


def read_rdataframe(frame: Any) -> Any:
    return exact([list(row) for row in frame.AsNumpy(["x"])["x"]])


@lru_cache(maxsize=1)
def compiled_identity(numba_type: Any) -> Any:
    """A function that takes only that type."""
    import numba

    return numba.njit((numba_type,))(lambda it: it)


def _avro_long(number: int) -> bytes:
    """Avro's zigzag and variable-length coding, of a number that is not negative."""
    rest, coded = 2 * number, b""
    while rest > 127:
        rest, coded = rest >> 7, coded + bytes([rest & 127 | 128])
    return coded + bytes([rest])


def _avro_bytes(data: bytes) -> bytes:
    return _avro_long(len(data)) + data


def avro_file(x: Operands) -> Path:
    """An object container file with one block, and a record for each row."""
    fields = [{"name": "row", "type": "long"}, {"name": "x", "type": {"type": "array", "items": "double"}}]
    schema = json.dumps({"type": "record", "name": "event", "fields": fields}).encode()
    header = [b"avro.schema", schema, b"avro.codec", b"null"]
    end, marker = _avro_long(0), bytes(range(16))
    block = b"".join(
        _avro_long(i) + _avro_long(x.width) + struct.pack(f"<{x.width}d", *row) + end
        for i, row in enumerate(x.grid.tolist())
    )
    start = b"Obj\x01" + _avro_long(len(header) // 2) + b"".join(map(_avro_bytes, header)) + end + marker
    x.file.write_bytes(start + _avro_long(x.rows) + _avro_bytes(block) + marker)
    return x.file


def torch_tensor(x: Operands) -> Any:
    import torch

    return torch.from_numpy(x.grid)


def jax_array(x: Operands) -> Any:
    import jax.numpy

    return jax.numpy.asarray(x.grid)


def tensorflow_tensor(x: Operands) -> Any:
    import tensorflow

    return tensorflow.constant(x.grid)


def ragged_tensor(x: Operands) -> Any:
    import tensorflow

    lengths = np.linspace(0, x.width, x.rows).astype(np.int64)
    return tensorflow.RaggedTensor.from_row_lengths(x.grid.reshape(-1)[: lengths.sum()], lengths)


def rdataframe(x: Operands) -> Any:
    import ROOT

    return ROOT.RDataFrame(x.rows).Define("x", f"ROOT::RVecD(rdfentry_ % {x.width}, 0.5 * rdfentry_)")


def cupy_array(x: Operands) -> Any:
    import cupy

    return cupy.asarray(x.grid)


def cudf_series(x: Operands) -> Any:
    import cudf

    return cudf.Series(x.grid.tolist())
