"""The suite `conversions`: to and from Python's objects, other libraries' arrays, and files.

Where a function reads Arrow's data or a file, its input is what the variant's own Awkward wrote.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Callable

import awkward
import numpy as np

from . import foreign
from .catalogue import BY_DTYPE, BY_LAYOUT, Function, Operation, Table, table
from .layouts import Operands
from .snapshot import exact

_COMPLEX = {"complex_record_fields": ("re", "im")}
_SCHEMA = {"type": "array", "items": {"type": "array", "items": {"type": "number"}}}


def _read(function: Function, reader: Callable[[Any], Any]) -> Operation:
    return Operation(function, compared=lambda ak, x, result: reader(result))


def _read_file(function: Function, reader: Callable[[Path], Any]) -> Operation:
    return Operation(function, compared=lambda ak, x, result: reader(x.file))


def _lists(x: Operands) -> Any:
    return x.array.to_list()


def _json(x: Operands) -> str:
    return json.dumps(_lists(x), default=lambda number: {"re": number.real, "im": number.imag})


def _grid_json(x: Operands) -> str:
    return json.dumps(x.grid.tolist())


def _json_lines(x: Operands) -> str:
    return "\n".join(json.dumps({"row": i, "x": row}) for i, row in enumerate(x.grid.tolist()))


def _strings_json(x: Operands) -> str:
    return json.dumps(x.texts)


def _masked_grid(x: Operands) -> Any:
    return np.ma.masked_equal(x.grid, 0)


def _structured_grid(x: Operands) -> Any:
    return np.asarray(np.rec.fromarrays([x.grid, x.grid[::-1]], names="a,b"))


def _arrow(x: Operands) -> Any:
    return awkward.to_arrow(x.array)


def _plain_table(x: Operands) -> Any:
    return awkward.to_arrow_table(x.records, extensionarray=False)


def _schema(x: Operands) -> Any:
    return awkward.to_arrow_table(x.records).schema


def _parquet(x: Operands) -> str:
    awkward.to_parquet(x.records, x.file)
    return str(x.file)


def _dataset(x: Operands) -> Path:
    """With other names for lists' items, Awkward cannot join the files' metadata."""
    x.file.mkdir()
    for name, part in {"first": x.records[:1], "second": x.records[1:]}.items():
        awkward.to_parquet(part, x.file / f"{name}.parquet", parquet_compliant_nested=True)
    return x.file


def _feather(x: Operands) -> Path:
    awkward.to_feather(x.records, x.file)
    return x.file


def _safetensors(x: Operands) -> Path:
    awkward.to_safetensors(x.array, x.file)
    return x.file


def _packed(x: Operands) -> Any:
    return awkward.to_packed(x.nested)


def _for_jax(x: Operands) -> Any:
    awkward.jax.register_and_check()
    return x.array


def _jax_array(x: Operands) -> Any:
    awkward.jax.register_and_check()
    return foreign.jax_array(x)


def _contents(metadata: dict[str, Any]) -> Any:
    return {key: metadata[key] for key in ("form", "col_counts", "num_rows", "num_row_groups", "columns")}


_FROM_ANY_DEVICE: Table = {
    "to_list": _read(lambda ak, x: ak.to_list(x.array), exact),
    "to_numpy": lambda ak, x: ak.to_numpy(x.array),
    "to_layout": lambda ak, x: ak.to_layout(x.array),
    "to_backend": _read(lambda ak, x: ak.to_backend(x.array, "cpu"), lambda it: [awkward.backend(it), it]),
    "to_backend_typetracer": _read(
        lambda ak, x: ak.to_backend(x.array, "typetracer"), lambda it: [awkward.backend(it), it.type]
    ),
}

_PYTHON: Table = {
    "from_iter": lambda ak, x: ak.from_iter(x.once(_lists)),
    "to_json": lambda ak, x: ak.to_json(x.array, **_COMPLEX),
    "to_json_file": _read_file(
        lambda ak, x: ak.to_json(x.array, x.file, line_delimited=True, **_COMPLEX), Path.read_text
    ),
    "from_json": lambda ak, x: ak.from_json(x.once(_json), **_COMPLEX),
}

_TEXT: Table = {
    "from_iter_strings": lambda ak, x: ak.from_iter(x.texts),
    "to_list_strings": _read(lambda ak, x: ak.to_list(x.strings), exact),
    "from_json_strings": lambda ak, x: ak.from_json(x.once(_strings_json)),
    "from_json_lines": lambda ak, x: ak.from_json(x.once(_json_lines), line_delimited=True),
    "from_json_schema": lambda ak, x: ak.from_json(x.once(_grid_json), schema=_SCHEMA),
    "from_avro_file": lambda ak, x: ak.from_avro_file(x.once(foreign.avro_file)),
}

_NUMPY: Table = {
    "from_numpy": lambda ak, x: ak.from_numpy(x.grid, regulararray=True),
    "from_numpy_masked": lambda ak, x: ak.from_numpy(x.once(_masked_grid)),
    "from_numpy_structured": lambda ak, x: ak.from_numpy(x.once(_structured_grid)),
    "from_dlpack": lambda ak, x: ak.from_dlpack(x.grid),
}

_ARROW: Table = {
    "to_arrow": _read(lambda ak, x: ak.to_arrow(x.array), foreign.read_arrow),
    "to_arrow_table": _read(lambda ak, x: ak.to_arrow_table(x.records), foreign.read_arrow),
    "from_arrow": lambda ak, x: ak.from_arrow(x.once(_arrow)),
    "from_arrow_table": lambda ak, x: ak.from_arrow(x.once(_plain_table)),
    "to_feather": _read_file(lambda ak, x: ak.to_feather(x.records, x.file), foreign.read_feather),
    "from_feather": lambda ak, x: ak.from_feather(x.once(_feather)),
    "to_parquet": _read_file(lambda ak, x: ak.to_parquet(x.records, x.file), foreign.read_parquet),
    "from_parquet": lambda ak, x: ak.from_parquet(x.once(_parquet)),
}

_ARROW_BY_LAYOUT: Table = {
    "to_arrow_strings": _read(lambda ak, x: ak.to_arrow(x.strings), foreign.read_arrow),
    "from_arrow_schema": lambda ak, x: ak.from_arrow_schema(x.once(_schema)),
    "from_parquet_column": lambda ak, x: ak.from_parquet(x.once(_parquet), columns=["b"]),
    "from_parquet_dataset": lambda ak, x: ak.from_parquet(str(x.once(_dataset))),
    "metadata_from_parquet": _read(lambda ak, x: ak.metadata_from_parquet(x.once(_parquet)), _contents),
    "to_parquet_row_groups": _read_file(
        lambda ak, x: ak.to_parquet_row_groups(iter([x.records] * 2), x.file), foreign.read_parquet
    ),
    "to_parquet_dataset": _read_file(
        lambda ak, x: ak.to_parquet_dataset(x.once(_dataset)), foreign.read_parquet_dataset
    ),
}

_PANDAS: Table = {
    "to_dataframe": _read(lambda ak, x: ak.to_dataframe(x.array), foreign.read_frame),
    "to_dataframe_outer": _read(lambda ak, x: ak.to_dataframe(x.records, how="outer"), foreign.read_frame),
}

_SAFETENSORS: Table = {
    "to_safetensors": _read_file(lambda ak, x: ak.to_safetensors(x.array, x.file), foreign.read_safetensors),
    "from_safetensors": lambda ak, x: ak.from_safetensors(x.once(_safetensors)),
}

_TORCH: Table = {
    "to_torch": _read(lambda ak, x: ak.to_torch(x.array), lambda tensor: tensor.numpy()),
    "from_torch": lambda ak, x: ak.from_torch(x.once(foreign.torch_tensor)),
}

_JAX: Table = {
    "to_jax": _read(
        lambda ak, x: ak.to_jax(x.once(_for_jax)), lambda array: np.asarray(array.block_until_ready())
    ),
    "from_jax": lambda ak, x: ak.from_jax(x.once(_jax_array)),
}

_TENSORFLOW: Table = {
    "to_tensorflow": _read(lambda ak, x: ak.to_tensorflow(x.array), lambda tensor: tensor.numpy()),
    "from_tensorflow": lambda ak, x: ak.from_tensorflow(x.once(foreign.tensorflow_tensor)),
    "to_raggedtensor": _read(lambda ak, x: ak.to_raggedtensor(x.once(_packed)), foreign.read_ragged_tensor),
    "from_raggedtensor": lambda ak, x: ak.from_raggedtensor(x.once(foreign.ragged_tensor)),
}

_ROOT: Table = {
    "to_rdataframe": _read(lambda ak, x: ak.to_rdataframe({"x": x.irregular}), foreign.read_rdataframe),
    "from_rdataframe": lambda ak, x: ak.from_rdataframe(x.once(foreign.rdataframe), "x"),
}

_CUPY: Table = {
    "to_cupy": lambda ak, x: ak.to_cupy(x.array),
    "from_cupy": lambda ak, x: ak.from_cupy(x.once(foreign.cupy_array)),
}

_CUDF: Table = {
    "to_cudf": _read(
        lambda ak, x: ak.to_cudf(x.irregular), lambda series: foreign.read_arrow(series.to_arrow())
    ),
    "from_cudf": lambda ak, x: ak.from_cudf(x.once(foreign.cudf_series)),
}

OPERATIONS = {
    **table(_FROM_ANY_DEVICE),
    **table(_PYTHON, device="cpu"),
    **table(_TEXT, device="cpu", axes=()),
    **table(_NUMPY, device="cpu", axes=BY_DTYPE),
    **table(_ARROW, device="cpu", needs="pyarrow"),
    **table(_ARROW_BY_LAYOUT, device="cpu", needs="pyarrow", axes=BY_LAYOUT),
    **table(_PANDAS, device="cpu", needs="pandas"),
    **table(_SAFETENSORS, device="cpu", needs="safetensors"),
    **table(_TORCH, device="cpu", needs="torch", axes=BY_DTYPE),
    **table(_JAX, device="cpu", needs="jax", axes=BY_DTYPE),
    **table(_TENSORFLOW, device="cpu", needs="tensorflow", axes=BY_DTYPE),
    **table(_ROOT, device="cpu", needs="ROOT", axes=()),
    **table(_CUPY, device="gpu", needs="cupy", axes=BY_DTYPE),
    **table(_CUDF, device="gpu", needs="cudf", axes=()),
}
