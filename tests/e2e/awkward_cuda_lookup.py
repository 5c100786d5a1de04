"""Runs akjobs/cuda.py on this interpreter's Awkward, over a scripted CuPy. No CUDA code runs.

Prints, as JSON, how many of the release's CUDA kernels each backend finds.
"""

import json
import os
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np


class DeviceArray(np.ndarray):
    def get(self):
        return np.array(self)


def fail_on_device(grid, block, arguments):
    *_, invocation, error = arguments
    error[...] = invocation * 256


cupy = sys.modules["cupy"] = MagicMock(ndarray=DeviceArray, __version__="14.0.0")
cupy.array = lambda value: np.array(value).view(DeviceArray)
cupy.RawModule().get_function = lambda name: fail_on_device
cupy.cuda.get_current_stream = lambda: SimpleNamespace(ptr=0, synchronize=lambda: None)
for name in ("cuda", "cuda.compute", "numba", "numba_cuda_mlir"):
    sys.modules[name] = MagicMock()
os.environ.update(AWKWARD_SIDE="base", AWKWARD_PYTHON=sys.executable, device="gpu")

import awkward._connect.cuda as awkward_cuda  # noqa: E402
from akjobs import cuda, hooks, side  # noqa: E402
from awkward._backends.cupy import CupyBackend  # noqa: E402

BACKEND = CupyBackend.instance()
TABLE = awkward_cuda.initialize_cuda_kernels(cupy)


def kinds():
    """Of the kernel that an operation would get for each key."""
    found = {}
    for key in TABLE:
        try:
            found[key] = type(BACKEND[key]).__name__
        except (AssertionError, hooks.LackingError):
            found[key] = "lacking"
    return found


def kinds_with(backend):
    side.BACKEND = backend
    with cuda.one_backend():
        return kinds()


def count_names(found):
    return len({key[0] for key, kind in found.items() if kind != "lacking"})


def drained():
    try:
        cuda.drain()
    except ValueError as error:
        return str(error)
    return None


shipped = kinds()  # fills the cache of the releases that have one
raw, compute = kinds_with("raw"), kinds_with("compute")
assert kinds_with("shipped") == shipped == kinds()
assert all(raw[key] == ("CupyKernel" if TABLE[key] else "lacking") for key in TABLE)
assert all(compute[key] == "CudaComputeKernel" for key in TABLE if shipped[key] == "CudaComputeKernel")
assert "CupyKernel" not in compute.values()

side.BACKEND = "raw"
assert drained() is None
numbers = cupy.array([0])
simplify = cuda.kernel(("awkward_IndexedArray_simplify", np.int64, np.int64, np.int64))
simplify(numbers, numbers, 1, numbers, 1)
assert "index out of range" in drained()
assert drained() is None

# As in a change that adds a cuda.compute kernel, and leaves the RawKernel in the table.
side.BACKEND = "compute"
getattr(cuda._find_hidden, "cache_clear", lambda: None)()
key = ("awkward_IndexedArray_simplify", np.int64, np.int32, np.int32)
with hooks.replaced(CupyBackend, "_get_cuda_compute_impl", lambda backend, name: print):
    assert type(cuda.kernel(key)).__name__ == "CudaComputeKernel"
    assert (cuda.kernel(key) is cuda.kernel(key)) == (BACKEND[key] is BACKEND[key])

print(json.dumps({"raw": count_names(raw), "compute": count_names(compute)}))
