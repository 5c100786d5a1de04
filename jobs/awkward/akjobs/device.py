"""The job's device, for workloads that use Awkward as it is shipped, whichever kernels that chooses."""

from __future__ import annotations

from typing import Any, Callable

import awkward as ak
import numpy as np

from . import side

if side.ON_GPU:
    import cupy

    from . import cuda

ARRAYS: Any = cupy if side.ON_GPU else np  # the library whose arrays live on the device
FINISH: Callable[[], None] | None = cuda.drain if side.ON_GPU else None  # for case.measure


def upload(array: Any) -> Any:
    return ak.to_backend(array, "cuda") if side.ON_GPU else array


def plain(array: Any) -> Any:
    """A flat Awkward array's numbers, still on the device."""
    return ak.to_cupy(array) if side.ON_GPU else ak.to_numpy(array)


def download(numbers: Any) -> Any:
    return numbers.get() if side.ON_GPU else numbers


def complete(call: Callable[[], Any]) -> Any:
    """Makes a call outside timing, and raises what it deferred."""
    result = call()
    if FINISH:
        FINISH()
    return result
