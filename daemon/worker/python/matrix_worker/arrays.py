"""Translates dense and sparse arrays: NumPy's, CuPy's, PyTorch's, JAX's and SciPy's.

Only their element types, shapes and values count, so that one library can be another's reference.
"""

from __future__ import annotations

import math
import sys
from typing import Any

from . import forms, memory, objects
from .forms import ELEMENT_TYPES, Elements, Opaque, Pairs, is_instance

# By a byte's four bits, as the OCP Microscaling specification defines E2M1.
_FLOAT4 = [sign * size for sign in (1, -1) for size in (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)]
_X87_FRACTION_BITS, _X87_BYTES = 63, 10


def _widened(dtype: Any) -> str:
    """The element type that holds the numbers of a type from ml_dtypes, such as JAX's float8."""
    return "complex64" if "complex" in dtype.name else "float32" if "float" in dtype.name else "int8"


def _long_doubles(array: Any) -> bytes:
    """With zeros for their padding, which holds whatever was there."""
    numpy = sys.modules["numpy"]
    data = numpy.frombuffer(bytearray(array.tobytes()), numpy.uint8).reshape(-1, 16)
    if numpy.finfo(array.dtype).nmant == _X87_FRACTION_BITS:
        data[:, _X87_BYTES:] = 0
    return bytes(data.tobytes())


def _shaped(column: object, shape: tuple[int, ...]) -> object:
    """Lists of lists, from a column of all their elements."""
    numpy = sys.modules["numpy"]
    for dimension in reversed(range(1, len(shape))):
        column = forms.lists(numpy.full(math.prod(shape[:dimension]), shape[dimension], "int64"), column)
    return column


def column(array: Any) -> object:
    """A NumPy array's rows, for a caller that records its dtype."""
    if array.dtype.kind in "mM":
        return array.astype("int64")
    return array.tolist() if array.dtype.kind in "OSUVT" else array


def _masked(array: Any) -> object:
    if array.dtype.names:
        return _plain(array)
    missing = sys.modules["numpy.ma"].getmaskarray(array).ravel()
    if not missing.any():
        return array.data
    if array.ndim == 0:
        return None
    content = _shaped(forms.optional(missing.tobytes(), column(array.compressed())), array.shape)
    return forms.titled("a masked array", content, bare=array.dtype.kind not in "mM", dtype=array.dtype.name)


def _plain(array: Any) -> object:
    dtype = array.dtype
    if dtype.names:
        fields = Pairs((name, array[name]) for name in dtype.names)
        return forms.titled("a structured array", fields, fields=list(dtype.names))
    if not dtype.isnative:
        return array.astype(dtype.newbyteorder("="))
    if dtype.name in ELEMENT_TYPES:
        return Elements(dtype.name, array.shape, array.tobytes())
    if dtype.name in ("float128", "complex256"):
        return Elements(dtype.name, array.shape, _long_doubles(array))
    if dtype.type.__module__.startswith("ml_dtypes"):
        wide = _widened(dtype)
        return Elements(f"{wide}:{dtype.name}", array.shape, array.astype(wide).tobytes())
    if dtype.kind in "mM":
        return forms.titled("times", column(array), dtype=dtype.name)
    title = "an array of objects" if dtype.kind == "O" else "an array of strings"
    return forms.titled(title, array.tolist(), bare=dtype.kind != "O", shape=str(array.shape))


def from_numpy(value: Any) -> object:
    numpy = sys.modules["numpy"]
    if isinstance(value, numpy.dtype):
        return forms.titled("a dtype", str(value))
    if not isinstance(value, (numpy.ndarray, numpy.generic)):
        return objects.translate(value)
    masked = is_instance(value, "numpy.ma", "MaskedArray")
    content = _masked(value) if masked else _plain(numpy.asarray(value))
    # NumPy's own subclasses keep nothing else that counts. Others may, such as a unit.
    return content if type(value).__module__.startswith("numpy") else objects.with_attributes(value, content)


def from_cupy(value: Any) -> object:
    if is_instance(value, "cupy", "ndarray") or is_instance(value, "cupyx.scipy.sparse", "spmatrix"):
        return value.get()
    return objects.translate(value)


def from_jax(value: Any) -> object:
    if not is_instance(value, "jax", "Array"):
        return _from_jax_sparse(value) if hasattr(value, "nse") else objects.translate(value)
    if str(value.dtype).startswith("key<"):
        return {"dtype": str(value.dtype), "key": sys.modules["jax"].random.key_data(value)}
    return value.__array__()


def _from_coordinates(shape: tuple[int, ...], coordinates: Any, elements: Any) -> object:
    """Elements may come in any order, and those at one place are added."""
    numpy = sys.modules["numpy"]
    places = numpy.ravel_multi_index(tuple(coordinates), shape) if len(elements) else numpy.zeros(0)
    places, order = numpy.unique(places.astype("int64"), return_inverse=True)
    sums = numpy.zeros(len(places), elements.dtype)
    numpy.add.at(sums, order, elements)
    return forms.sparse(shape, places, sums)


def _from_jax_sparse(value: Any) -> object:
    matrix = value.to_bcoo() if hasattr(value, "to_bcoo") else value
    if not hasattr(matrix, "n_batch") or matrix.n_batch or matrix.n_dense:
        return value.todense()
    indices, elements = matrix.indices.__array__(), matrix.data.__array__()
    stored = (indices < matrix.shape).all(axis=1)  # the rest is padding
    return _from_coordinates(matrix.shape, indices[stored].T, elements[stored])


def from_scipy(value: Any) -> object:
    library = sys.modules.get("scipy.sparse")
    if library is None or not library.issparse(value):
        return objects.translate(value)
    matrix = value.tocoo()
    coordinates = getattr(matrix, "coords", None) or (matrix.row, matrix.col)
    return _from_coordinates(matrix.shape, coordinates, matrix.data)


def _widen_tensor(tensor: Any, dtype: str) -> tuple[Any, str]:
    """A tensor with the same values, in a type that outcomes have, and that type."""
    torch = sys.modules["torch"]
    if tensor.is_quantized:
        return tensor.dequantize(), "float32"
    if dtype == "float4_e2m1fn_x2":
        pairs = [[_FLOAT4[byte & 15], _FLOAT4[byte >> 4]] for byte in range(256)]
        table = torch.tensor(pairs, dtype=torch.float16, device="cpu")
        return table[torch.atleast_1d(tensor.view(torch.uint8)).int()].flatten(-2), "float16"
    if tensor.is_complex():
        return tensor.to(torch.complex64), "complex64"
    if tensor.is_floating_point():
        return tensor.float(), "float32"
    bits = f"uint{8 * tensor.element_size()}"
    return tensor.view(getattr(torch, bits)), bits


def _sparse_tensor(tensor: Any) -> object:
    stored = tensor.to_sparse().cpu().coalesce()
    if stored.dense_dim() or not stored.sparse_dim():
        return stored.to_dense()
    places = stored.indices()[0]
    for extent, indices in zip(stored.shape[1:], stored.indices()[1:]):
        places = places * extent + indices
    return forms.sparse(stored.shape, places, stored.values())


def from_torch(value: Any) -> object:
    if not is_instance(value, "torch", "Tensor"):
        return objects.translate(value)
    if getattr(value, "is_nested", False):
        return value.unbind()
    if "sparse" in str(getattr(value, "layout", "")):
        return _sparse_tensor(value.detach())
    tensor = value.detach().to_dense().cpu().resolve_conj().resolve_neg()
    dtype = str(tensor.dtype).rpartition(".")[2]
    if dtype not in ELEMENT_TYPES:
        tensor, wide = _widen_tensor(tensor, dtype)
        dtype = f"{wide}:{dtype}"
    tensor = tensor.contiguous()
    size_bytes = tensor.numel() * tensor.element_size()
    if size_bytes and not tensor.data_ptr():  # a subclass that wraps other tensors
        return Opaque(value)
    elements = Elements(dtype, tensor.shape, memory.host_bytes(tensor.data_ptr(), size_bytes))
    is_own = type(value).__module__.partition(".")[0] == "torch"
    return elements if is_own else objects.with_attributes(value, elements)
