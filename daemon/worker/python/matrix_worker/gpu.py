"""The job's GPU, through libmatrix-gpu.so, and its stream as CuPy and PyTorch see it."""

from __future__ import annotations

import ctypes
import glob
import os
import sys
from typing import Any


class GpuError(BaseException):
    """The context is unusable. Not an Exception, so that it is never mistaken for an expected one."""


class Stream:
    """A CUDA stream, by each of the names that libraries look for."""

    def __init__(self, handle: int) -> None:
        self.ptr = self.cuda_stream = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.ptr

    def __int__(self) -> int:
        return self.ptr


def _prefer_own_cupti() -> None:
    """PyTorch does not import once another libcupti with the same name as its own has been loaded."""
    newest = int(os.environ.get("MATRIX_CUDA_DRIVER", "99").partition(".")[0])
    for folder in sys.path:
        for major in (major for major in (13, 12) if major <= newest):
            pattern = os.path.join(glob.escape(folder), "nvidia", "*", "lib", f"libcupti.so.{major}")
            for path in sorted(glob.glob(pattern)):
                os.environ.setdefault("MATRIX_CUPTI", path)


class Gpu:
    def __init__(self) -> None:
        if "MATRIX_TRACE_DIR" in os.environ:
            _prefer_own_cupti()
        library = ctypes.CDLL(os.environ["MATRIX_GPU_LIBRARY"])

        def bind(name: str, result: Any, *arguments: Any) -> Any:
            function = getattr(library, "matrix_gpu_" + name)
            function.restype, function.argtypes = result, arguments
            return function

        self._begin, self._fence = bind("begin", ctypes.c_char_p), bind("fence", ctypes.c_char_p)
        self.submitted, self.event_ns = bind("submitted", None), bind("event_ns", ctypes.c_int64)
        self.record = bind("record", None, ctypes.c_bool)
        self._trace = bind("trace", None, ctypes.c_char_p)
        self._require(bind("open", ctypes.c_char_p)())
        self.stream = Stream(bind("stream", ctypes.c_void_p)())
        self._adopted: dict[str, Any] = {}

    @staticmethod
    def _require(problem: bytes | None) -> None:
        if problem is not None:
            raise GpuError(problem.decode())

    def trace(self, folder: str) -> None:
        _prefer_own_cupti()
        self._trace(os.fsencode(folder))

    def begin(self) -> None:
        self._require(self._begin())

    def fence(self) -> None:
        self._require(self._fence())

    def make_stream_current(self) -> None:
        """In whichever of CuPy and PyTorch the workload has imported."""
        if "MATRIX_DEFAULT_STREAM" in os.environ:
            return
        cupy, torch = sys.modules.get("cupy"), sys.modules.get("torch")
        if cupy is not None:
            if "cupy" not in self._adopted:
                adopt = getattr(cupy.cuda.Stream, "from_external", None)
                self._adopted["cupy"] = (
                    adopt(self.stream) if adopt else cupy.cuda.ExternalStream(self.stream.ptr)
                )
            # Entered for good. After use(), the end of any `with stream:` would make the default one current.
            self._adopted["cupy"].__enter__()
        if torch is not None and torch.cuda.is_available():
            if "torch" not in self._adopted:
                self._adopted["torch"] = torch.cuda.ExternalStream(self.stream.ptr)
            torch.cuda.set_stream(self._adopted["torch"])
