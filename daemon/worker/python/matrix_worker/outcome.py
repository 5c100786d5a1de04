"""Turns what a call returned into an outcome file, whose format daemon/runner/job/outcome.h describes."""

from __future__ import annotations

import array
import enum
import itertools
import os
import struct
import sys
from collections.abc import Mapping, Sequence, Set
from typing import Any, List, NamedTuple

_MAX_DEPTH = 100
_UNKNOWN = object()
_ELEMENT_TYPES = frozenset(
    ["bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)
# Modules whose values print all that they hold.
_FAITHFUL_REPR = frozenset(["datetime", "decimal", "fractions", "uuid", "ipaddress"])
# By a byte's four bits, as the OCP Microscaling specification defines E2M1.
_FLOAT4 = [sign * size for sign in (1, -1) for size in (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)]
_INTERFACE_KINDS = {"b": "bool", "i": "int", "u": "uint", "f": "float", "c": "complex"}
# DLDataTypeCode and DLDeviceType, of dlpack.h. Pinned memory is the host's, and managed the GPU's.
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_DLPACK_ON_GPU = {1: False, 2: True, 3: False, 13: True}


class Encoding(List[bytes]):
    """A copy of a value as it is now, in pieces to be written one after another."""

    def __init__(self) -> None:
        super().__init__()
        self.opaque: list[object] = []  # the objects in it that parity cannot look into


class Memory(NamedTuple):
    """Where an array's elements lie."""

    address: int
    on_gpu: bool
    dtype: str
    item_bytes: int
    shape: Sequence[int]
    strides_bytes: Sequence[int] | None  # None is row by row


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


def _widened(dtype: Any) -> str | None:
    """The element type that holds the numbers of a NumPy type which outcomes lack, such as JAX's float8."""
    if dtype.type.__module__.startswith("ml_dtypes"):
        return "complex64" if "complex" in dtype.name else "float32" if "float" in dtype.name else "int8"
    return {"f": "float64", "c": "complex128"}.get(dtype.kind)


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
    elif wide := _widened(dtype):
        _array(f"{wide}:{dtype.name}", value.shape, value.astype(wide).tobytes(), out)
    else:
        _encode(value.tolist(), out, depth)


def _host_bytes(address: int, size_bytes: int) -> bytes:
    import ctypes

    # ctypes.string_at takes its size as a C int.
    return bytes((ctypes.c_char * size_bytes).from_address(address)) if size_bytes else b""


def _gpu_bytes(address: int, size_bytes: int) -> bytes:
    import ctypes

    pointer = ctypes.c_void_p
    resolve = ctypes.CDLL("libcuda.so.1").cuGetProcAddress_v2

    def call(name: bytes, *arguments: object) -> None:
        function = pointer()
        status = resolve(name, ctypes.byref(function), 12000, ctypes.c_uint64(1), None)  # the legacy stream
        if not status and function.value:
            status = ctypes.CFUNCTYPE(ctypes.c_int)(function.value)(*arguments)
        if status or not function.value:
            raise RuntimeError(f"cannot read an array from the GPU: {name.decode()} gave error {status}")

    copy = ctypes.create_string_buffer(size_bytes)
    call(b"cuCtxSynchronize")  # outputs= may have queued work, on any stream
    call(b"cuMemcpy", copy, pointer(address), ctypes.c_size_t(size_bytes))
    return bytes(copy)


def _row_strides(shape: Sequence[int], item_size: int) -> list[int]:
    strides = []
    for length in reversed(shape):
        strides.append(item_size)
        item_size *= length
    return strides[::-1]


def _gather(data: bytes, first: int, shape: list[int], strides: list[int]) -> bytes:
    """Puts bytes in row order. Python loops over every dimension but the longest, which slices copy."""
    targets = _row_strides(shape, 1)
    rows = bytearray(shape[0] * targets[0])
    longest = shape.index(max(shape))
    length, stride, target = shape.pop(longest), strides.pop(longest), targets.pop(longest)
    for index in itertools.product(*map(range, shape)):
        start = first + sum(at * step for at, step in zip(index, strides))
        to = sum(at * step for at, step in zip(index, targets))
        end = start + length * stride
        line = data[start : end if end >= 0 else None : stride] if stride else bytes([data[start]]) * length
        rows[to : to + length * target : target] = line
    return bytes(rows)


def _read(memory: Memory) -> bytes:
    """The elements, row by row."""
    if 0 in memory.shape:
        return b""
    packed = _row_strides(memory.shape, memory.item_bytes)
    strides = list(memory.strides_bytes or packed)
    reaches = [(length - 1) * stride for length, stride in zip(memory.shape, strides)]
    before = -sum(reach for reach in reaches if reach < 0)
    size_bytes = sum(map(abs, reaches)) + memory.item_bytes
    data = (_gpu_bytes if memory.on_gpu else _host_bytes)(memory.address - before, size_bytes)
    if all(length == 1 or own == usual for length, own, usual in zip(memory.shape, strides, packed)):
        return data
    return _gather(data, before, [*memory.shape, memory.item_bytes], [*strides, 1])


def _memory(memory: Memory, out: Encoding) -> bool:
    if memory.dtype not in _ELEMENT_TYPES:
        return False
    _array(memory.dtype, memory.shape, _read(memory), out)
    return True


def _type_name(kind: str | None, bits: int) -> str:
    return "bool" if (kind, bits) == ("bool", 8) else f"{kind}{bits}"


def _cuda_array(value: Any, out: Encoding) -> bool:
    try:
        interface = value.__cuda_array_interface__
    except Exception:  # not only AttributeError, from an array that is on the host
        return False
    if not isinstance(interface, Mapping) or interface.get("mask") is not None:
        return False
    code = interface["typestr"]
    if code[0] == ">" or code[1] not in _INTERFACE_KINDS:
        return False
    item_bytes = int(code[2:])
    dtype = _type_name(_INTERFACE_KINDS[code[1]], 8 * item_bytes)
    address = interface["data"][0]
    return _memory(
        Memory(address, True, dtype, item_bytes, interface["shape"], interface.get("strides")), out
    )


def _dlpack(value: Any, out: Encoding) -> bool:
    """The capsule is only borrowed from, so it frees the tensor itself once it is dropped."""
    if not hasattr(type(value), "__dlpack__"):
        return False
    import ctypes

    try:
        try:
            capsule = value.__dlpack__(max_version=(1, 0))
        except TypeError:  # a producer from before DLPack 1.0
            capsule = value.__dlpack__()
    except Exception:  # an element type or a layout that DLPack cannot describe
        return False
    name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))(
        capsule
    )
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)

    def unpack(layout: str, at: int) -> tuple[int, ...]:
        return struct.unpack(layout, _host_bytes(at, struct.calcsize(layout)))

    if name == b"dltensor_versioned" and unpack("I", address) == (1,):
        address += struct.calcsize("IIPPQ")  # what DLManagedTensorVersioned has before its DLTensor
    elif name != b"dltensor":
        return False
    data, device, _, rank, code, bits, lanes, shape_at, strides_at, offset = unpack("PiiiBBHPPQ", address)
    if device not in _DLPACK_ON_GPU or lanes != 1:
        return False
    dtype, item_bytes = _type_name(_DLPACK_KINDS.get(code), bits), bits // 8
    shape = unpack(f"{rank}q", shape_at)
    strides = [step * item_bytes for step in unpack(f"{rank}q", strides_at)] if strides_at else None
    return _memory(Memory(data + offset, _DLPACK_ON_GPU[device], dtype, item_bytes, shape, strides), out)


def _foreign_array(value: Any, out: Encoding, depth: int) -> bool:
    """Encodes another library's array through one of the array protocols, if that loses nothing.

    Ragged and nullable arrays, such as Awkward's and Arrow's, say more as lists. They are known by `to_list`,
    or by a `tolist` without a `dtype`. A dataclass may hold more than its array.
    """
    kind = type(value)
    is_nullable = hasattr(kind, "tolist") and not hasattr(value, "dtype")
    if hasattr(kind, "to_list") or is_nullable or hasattr(kind, "__dataclass_fields__"):
        return False
    if hasattr(kind, "__array__") and hasattr(value, "dtype"):
        try:
            converted = value.__array__()
        except Exception:  # arrays on a GPU often refuse, and may offer another way
            pass
        else:
            _encode(converted, out, depth)
            return True
    return _dlpack(value, out) or _cuda_array(value, out)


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


def _torch(value: Any, out: Encoding, depth: int) -> None:
    if getattr(value, "is_nested", False):
        _encode(value.unbind(), out, depth)
        return
    tensor = value.detach().to_dense().cpu().resolve_conj().resolve_neg()
    dtype = str(tensor.dtype).rpartition(".")[2]
    if dtype not in _ELEMENT_TYPES:
        tensor, wide = _widen_tensor(tensor, dtype)
        dtype = f"{wide}:{dtype}"
    tensor = tensor.contiguous()
    size_bytes = tensor.numel() * tensor.element_size()
    if size_bytes and not tensor.data_ptr():  # a subclass that wraps other tensors
        _opaque(value, out)
    else:
        _array(dtype, tensor.shape, _host_bytes(tensor.data_ptr(), size_bytes), out)


def _opaque(value: object, out: Encoding) -> None:
    out.opaque.append(value)
    _text("text", b"an object that is not compared", out)


def _plain(value: Any) -> object:
    """The built-in value that an object stands for, or _UNKNOWN."""
    kind = type(value)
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
    return _UNKNOWN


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
        _torch(value, out, depth)
    elif _is_instance(value, "cupy", "ndarray"):
        _encode(value.get(), out, depth)
    elif _is_instance(value, "jax", "Array") and str(value.dtype).startswith("key<"):
        _encode({"dtype": str(value.dtype), "key": sys.modules["jax"].random.key_data(value)}, out, depth)
    elif not _foreign_array(value, out, depth):
        plain = _plain(value)
        if plain is _UNKNOWN:
            _opaque(value, out)
        else:
            _encode(plain, out, depth)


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
