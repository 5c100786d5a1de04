"""Turns what a call returned into an outcome file, whose format daemon/runner/outcome.h describes."""

from __future__ import annotations

import array
import enum
import os
import sys
from collections.abc import Mapping, Sequence, Set
from typing import Any, List

_MAX_DEPTH = 100
_ELEMENT_TYPES = frozenset(
    ["bool", "float16", "float32", "float64", "complex64", "complex128"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)
# Modules whose values print all that they hold.
_FAITHFUL_REPR = frozenset(["datetime", "decimal", "fractions", "uuid", "ipaddress"])


class Encoding(List[bytes]):
    """A copy of a value as it is now, in pieces to be written one after another."""

    def __init__(self) -> None:
        super().__init__()
        self.opaque: list[object] = []  # the objects in it that parity cannot look into


def _text(kind: str, data: bytes, out: Encoding) -> None:
    out += (f"{kind} {len(data)}\n".encode(), data)


def _array(dtype: str, shape: Sequence[int], data: bytes, out: Encoding) -> None:
    out += (" ".join(["array", dtype, *map(str, shape)]).encode() + b"\n", data)


def _numbers(values: Sequence[Any], shape: Sequence[int], out: Encoding) -> bool:
    """Packs numbers that all have one type. Mixed ones stay apart, so that integers stay exact."""
    kinds = set(map(type, values))
    if kinds == {float}:
        _array("float64", shape, array.array("d", values).tobytes(), out)
    elif kinds == {bool}:
        _array("bool", shape, bytes(values), out)
    elif kinds == {complex}:
        parts = [part for value in values for part in (value.real, value.imag)]
        _array("complex128", shape, array.array("d", parts).tobytes(), out)
    elif kinds == {int} and min(values) >= -(2**63) and max(values) < 2**63:
        _array("int64", shape, array.array("q", values).tobytes(), out)
    elif kinds == {int} and min(values) >= 0 and max(values) < 2**64:
        _array("uint64", shape, array.array("Q", values).tobytes(), out)
    else:
        return False
    return True


def _is_instance(value: object, module: str, name: str) -> bool:
    """isinstance() that imports nothing: a value cannot come from a module that is not loaded."""
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(value, kind)


def _numpy(value: Any, out: Encoding, depth: int) -> None:
    dtype = value.dtype
    if _is_instance(value, "numpy.ma", "MaskedArray"):
        _encode(value.tolist(), out, depth)
    elif dtype.name in _ELEMENT_TYPES:
        native = value if dtype.isnative else value.astype(dtype.newbyteorder("="))
        _array(dtype.name, value.shape, native.tobytes(), out)
    elif dtype.names:
        _encode({name: value[name] for name in dtype.names}, out, depth)
    elif dtype.kind in "mM":
        _encode({"dtype": str(dtype), "ticks": value.astype("int64")}, out, depth)
    elif dtype.kind in "fc":
        _encode(value.astype("float64" if dtype.kind == "f" else "complex128"), out, depth)
    else:
        _encode(value.tolist(), out, depth)


def _torch(value: Any, out: Encoding) -> None:
    tensor = value.detach().to_dense().cpu().resolve_conj().resolve_neg().contiguous()
    dtype = str(tensor.dtype).rpartition(".")[2]
    if dtype not in _ELEMENT_TYPES and dtype != "bfloat16":
        tensor, dtype = tensor.float(), "float32"
    import ctypes

    data = ctypes.string_at(tensor.data_ptr(), tensor.numel() * tensor.element_size())
    _array(dtype, tensor.shape, data, out)


def _plain(value: Any, out: Encoding) -> object:
    """The built-in value that an object stands for."""
    kind = type(value)
    if _is_instance(value, "cupy", "ndarray"):
        return value.get()
    if isinstance(value, enum.Enum):
        return f"{kind.__name__}.{value.name}"
    bases: tuple[Any, ...] = (int, float, complex)
    for base in bases:
        if isinstance(value, base):
            return base(value)
    for method in ("to_list", "tolist"):
        if callable(getattr(kind, method, None)):
            return getattr(value, method)()
    if hasattr(kind, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in kind.__dataclass_fields__}
    if _is_instance(value, "types", "SimpleNamespace"):
        return vars(value)
    if isinstance(value, Set):
        return sorted(value, key=repr)
    if isinstance(value, Sequence):
        return list(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if kind.__module__ in _FAITHFUL_REPR:
        return repr(value)
    if hasattr(kind, "__array__"):
        return value.__array__()
    out.opaque.append(value)
    return "an object that is not compared"


def _encode(value: Any, out: Encoding, depth: int) -> None:
    depth += 1
    if depth > _MAX_DEPTH:
        raise ValueError(f"the result is nested more than {_MAX_DEPTH} levels deep")
    if value is None:
        out.append(b"none\n")
    elif isinstance(value, str):
        _text("text", value.encode("utf-8", "surrogatepass"), out)
    elif isinstance(value, (bytes, bytearray)):
        _text("bytes", bytes(value), out)
    elif type(value) in (bool, int, float, complex):
        if not _numbers([value], (), out):
            _text("integer", hex(value).encode(), out)
    elif isinstance(value, (list, tuple)):
        if not _numbers(value, (len(value),), out):
            out.append(b"list %d\n" % len(value))
            for item in value:
                _encode(item, out, depth)
    elif isinstance(value, Mapping):
        out.append(b"map %d\n" % len(value))
        pairs = [(key if isinstance(key, str) else f"<{key!r}>", item) for key, item in value.items()]
        for key, item in sorted(pairs, key=lambda pair: pair[0]):
            _encode(key, out, depth)
            _encode(item, out, depth)
    elif _is_instance(value, "numpy", "ndarray") or _is_instance(value, "numpy", "generic"):
        _numpy(value, out, depth)
    elif _is_instance(value, "torch", "Tensor"):
        _torch(value, out)
    else:
        _encode(_plain(value, out), out, depth)


def encode(value: object) -> Encoding:
    out = Encoding()
    _encode(value, out, 0)
    return out


def equal(first: object, second: object) -> bool | None:
    """What == says of two objects, or None if it has no opinion beyond their identity."""
    if first is second:
        return True
    if all(type(side).__eq__ is object.__eq__ for side in (first, second)):
        return None
    try:
        return bool(first == second)
    except Exception:
        return None


def write(path: str, parts: dict[str, Encoding]) -> None:
    """Writes encoded values under the labels that a mismatch will name."""
    with open(path, "wb") as file:
        file.write(b"map %d\n" % len(parts))
        for label, pieces in parts.items():
            file.writelines(encode(label) + pieces)
