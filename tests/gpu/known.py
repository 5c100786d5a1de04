"""Calls whose launches and pool allocations are known, in the library that LIBRARY names."""

import importlib
import os

library = importlib.import_module(os.environ["LIBRARY"])


def bench_temporary(case):
    if library.__name__ == "cupy":
        with library.cuda.Stream():
            pass
        numbers, stream = library.arange(4096), library.cuda.get_current_stream().ptr
    else:
        numbers, stream = library.arange(4096, device="cuda"), library.cuda.current_stream().cuda_stream
    assert stream == case.stream.ptr != 0
    case.measure(lambda: numbers + 1 + 2, expected=list(range(3, 4099)))
