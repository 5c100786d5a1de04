"""Awkward's CUDA kernels. They have no C interface: CupyBackend looks each up by name and array types.

The lookup gives a CupyKernel (a RawKernel) where there is one, and otherwise a CudaComputeKernel. A RawKernel
leaves its error in a word on the device, one for each stream, which synchronize_cuda() reads and raises.
Import this module only on a GPU.
"""

from __future__ import annotations

import sys
from contextlib import contextmanager
from functools import lru_cache
from types import FrameType
from typing import Any, Callable, Iterator

import awkward._connect.cuda as awkward_cuda
import awkward._kernels
import cupy
from awkward._backends.cupy import CupyBackend

from . import side
from .hooks import LackingError, replaced

DEVICE_FAULTS = (cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError)

_shipped_lookup = CupyBackend.__getitem__
_TITLES = {"raw": "RawKernel", "compute": "cuda.compute kernel", "shipped": "CUDA kernel"}


def _is_raw(kernel: Any) -> bool:
    return isinstance(kernel, awkward._kernels.CupyKernel)


def _is_compute(kernel: Any) -> bool:
    return isinstance(kernel, getattr(awkward._kernels, "CudaComputeKernel", ()))


def _make_hidden(backend: Any, key: tuple[Any, ...]) -> Any:
    """The cuda.compute kernel behind a RawKernel that is still in the table, or None."""
    function = backend._get_cuda_compute_impl(key[0]) if hasattr(backend, "_get_cuda_compute_impl") else None
    return None if function is None else awkward._kernels.CudaComputeKernel(function, key)


# Awkward 2.15 keeps the kernels that it has looked up, so there a hidden one would not be made anew either.
_find_hidden = lru_cache(maxsize=None)(_make_hidden) if hasattr(CupyBackend, "_new_kernel") else _make_hidden


def _lookup(backend: Any, key: tuple[Any, ...]) -> Any:
    """Goes through Awkward's own lookup every time, since its cost is part of an operation's."""
    try:
        kernel = _shipped_lookup(backend, key)
    except (KeyError, AssertionError):
        kernel = None
    if kernel is not None:
        if side.BACKEND == "shipped" or (_is_raw if side.BACKEND == "raw" else _is_compute)(kernel):
            return kernel
        hidden = _find_hidden(backend, key) if side.BACKEND == "compute" else None
        if hidden is not None:
            return hidden
    raise LackingError(f"no {_TITLES[side.BACKEND]}: {key[0]}")


def kernel(key: tuple[Any, ...]) -> Any:
    """This side's backend's kernel. Raises LackingError rather than give another backend's."""
    return _lookup(CupyBackend.instance(), key)


@contextmanager
def one_backend() -> Iterator[None]:
    """Holds public operations to this side's backend."""
    with replaced(CupyBackend, "__getitem__", _lookup):
        yield


def refuse_direct_compute(call: Callable[[], object]) -> None:
    """Some reducers call cuda.compute without a lookup. Imports would look the same, so call once before."""
    if side.BACKEND != "raw":
        return
    entered = []

    def watch(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and str(frame.f_globals.get("__name__")).startswith("cuda.compute"):
            entered.append(frame.f_code.co_name)

    sys.setprofile(watch)
    try:
        call()
    finally:
        sys.setprofile(None)
    if entered:
        raise LackingError(f"no RawKernel: the operation calls cuda.compute ({entered[0]})")


def fence() -> None:
    # Up to 2.15.1 at least, Awkward gives cuda.compute no stream, so that work goes to the default one.
    cupy.cuda.Stream.null.synchronize()
    cupy.cuda.get_current_stream().synchronize()


def drain() -> None:
    """Waits for the kernels, and raises the ValueError that one of them deferred."""
    cupy.cuda.Stream.null.synchronize()
    stream = cupy.cuda.get_current_stream()
    if stream.ptr in awkward_cuda.cuda_streamptr_to_contexts:
        awkward_cuda.synchronize_cuda(stream)
    else:
        stream.synchronize()


def upload(array: Any) -> Any:
    return cupy.asarray(array)
