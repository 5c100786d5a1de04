"""Reads arrays that offer only their memory, through DLPack or the CUDA array interface."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .forms import ELEMENT_TYPES, Elements

_INTERFACE_KINDS = {"b": "bool", "i": "int", "u": "uint", "f": "float", "c": "complex"}
# DLDataTypeCode and DLDeviceType, of dlpack.h. Pinned memory is the host's, and managed the GPU's.
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_DLPACK_ON_GPU = {1: False, 2: True, 3: False, 13: True}


class DeviceError(RuntimeError):
    """The driver failed, which is no fault of the array's type."""


class Memory(NamedTuple):
    """Where an array's elements lie."""

    address: int
    on_gpu: bool
    dtype: str
    item_bytes: int
    shape: Sequence[int]
    strides_bytes: Sequence[int] | None  # None is row by row


def host_bytes(address: int, size_bytes: int) -> bytes:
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
            raise DeviceError(f"cannot read an array from the GPU: {name.decode()} gave error {status}")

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
    data = (_gpu_bytes if memory.on_gpu else host_bytes)(memory.address - before, size_bytes)
    if all(length == 1 or own == usual for length, own, usual in zip(memory.shape, strides, packed)):
        return data
    return _gather(data, before, [*memory.shape, memory.item_bytes], [*strides, 1])


def _elements(memory: Memory) -> Elements | None:
    return Elements(memory.dtype, memory.shape, _read(memory)) if memory.dtype in ELEMENT_TYPES else None


def _type_name(kind: str | None, bits: int) -> str:
    return "bool" if (kind, bits) == ("bool", 8) else f"{kind}{bits}"


def from_cuda_interface(value: Any) -> Elements | None:
    try:
        interface = value.__cuda_array_interface__
    except Exception:  # not only AttributeError, from an array that is on the host
        return None
    if not isinstance(interface, Mapping) or interface.get("mask") is not None:
        return None
    code = interface["typestr"]
    if code[0] == ">" or code[1] not in _INTERFACE_KINDS:
        return None
    item_bytes = int(code[2:])
    dtype = _type_name(_INTERFACE_KINDS[code[1]], 8 * item_bytes)
    address = interface["data"][0]
    return _elements(Memory(address, True, dtype, item_bytes, interface["shape"], interface.get("strides")))


def from_dlpack(value: Any) -> Elements | None:
    """The capsule is only borrowed from, so it frees the tensor itself once it is dropped."""
    if not hasattr(type(value), "__dlpack__"):
        return None
    import ctypes

    try:
        try:
            capsule = value.__dlpack__(max_version=(1, 0))
        except TypeError:  # a producer from before DLPack 1.0
            capsule = value.__dlpack__()
    except Exception:  # an element type or a layout that DLPack cannot describe
        return None
    name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))(
        capsule
    )
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)

    def unpack(layout: str, at: int) -> tuple[int, ...]:
        return struct.unpack(layout, host_bytes(at, struct.calcsize(layout)))

    if name == b"dltensor_versioned" and unpack("I", address) == (1,):
        address += struct.calcsize("IIPPQ")  # what DLManagedTensorVersioned has before its DLTensor
    elif name != b"dltensor":
        return None
    data, device, _, rank, code, bits, lanes, shape_at, strides_at, offset = unpack("PiiiBBHPPQ", address)
    if device not in _DLPACK_ON_GPU or lanes != 1:
        return None
    dtype, item_bytes = _type_name(_DLPACK_KINDS.get(code), bits), bits // 8
    shape = unpack(f"{rank}q", shape_at)
    strides = [step * item_bytes for step in unpack(f"{rank}q", strides_at)] if strides_at else None
    return _elements(Memory(data + offset, _DLPACK_ON_GPU[device], dtype, item_bytes, shape, strides))
