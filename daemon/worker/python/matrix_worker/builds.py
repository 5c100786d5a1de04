"""Has Numba's builds counted where PYTHONPATH did not bring the hook, as under a wrapper that clears it."""

from __future__ import annotations

import os
import sys


def ensure_counted() -> None:
    folder = os.environ.get("MATRIX_JIT_HOOK")
    if not folder or folder in sys.path:
        return
    path = os.path.join(folder, "sitecustomize.py")
    with open(path, "rb") as hook:
        exec(compile(hook.read(), path, "exec"), {"__name__": "matrix_numba_hook", "__file__": path})
    # For the processes that the workload starts.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
