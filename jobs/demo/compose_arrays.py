"""The workload of cupy.yaml. The report shows the kernels and the pool's temporaries that fusing saves."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

INNER_ROWS = 1024


def bench_compose(case: Any) -> None:
    xp = importlib.import_module("cupy" if case.device == "gpu" else "numpy")
    random = np.random.default_rng(case.seed)
    outer = xp.asarray(random.integers(-1, INNER_ROWS, case.axes["rows"]))
    inner = xp.asarray(random.integers(0, 10**6, INNER_ROWS))
    if case.variant == "fused":
        kernel = xp.ElementwiseKernel(
            "int64 at, raw int64 inner", "int64 out", "out = at < 0 ? -1 : inner[at]", "compose"
        )
        case.measure(lambda: kernel(outer, inner))
    else:
        case.measure(lambda: xp.where(outer < 0, -1, inner[xp.maximum(outer, 0)]))
