"""Which side of the comparison this process is, and proof that it imported that side's own Awkward.

Sides meet only in their outcomes. So where one side alone cannot tell a bad input from a bug, the baseline
decides: it skips the case, while the candidate makes the trouble its outcome. The case then fails if the
baseline had no such trouble, and counts as skipped if it had.
"""

from __future__ import annotations

import os
from importlib.util import find_spec
from pathlib import Path

import awkward as ak
import awkward_cpp.cpu_kernels

from .selectors import SettingError, choice

_DEVICE = os.environ["device"]  # noqa: SIM112
_FOLLOWS_DIFF = os.environ.get("job") == "changes"  # noqa: SIM112


def _why_no_cuda() -> str:
    if _DEVICE == "cpu":
        return "the job has device=cpu"
    if _DEVICE == "auto" and not os.environ["MATRIX_CUDA_ARCH"]:
        return "this host has no GPU"
    if _DEVICE == "auto" and not find_spec("cupy"):
        return 'CuPy is not among the "packages"'
    return ""


NO_CUDA = _why_no_cuda()
# Only the diff can tell whether a change is to the CPU's kernels or to CUDA's.
if NO_CUDA and _DEVICE == "auto" and not _FOLLOWS_DIFF:
    raise SettingError(f"CUDA kernels cannot run, since {NO_CUDA}: for the CPU's, pass --set device=cpu")

NAME = os.environ["AWKWARD_SIDE"]  # "base" or "candidate": the prefix of this side's variables
IS_REFERENCE = "AWKWARD_REFERENCE" in os.environ
IS_JUDGED = NAME == "candidate" and not IS_REFERENCE
JOB_USES_GPU = not NO_CUDA
ON_GPU = JOB_USES_GPU and not IS_REFERENCE
_USUAL_BACKEND = "shipped" if _FOLLOWS_DIFF else "raw" if NAME == "base" else "compute"
BACKEND = choice(f"{NAME}_backend", ["raw", "compute", "shipped"], _USUAL_BACKEND)
LIBRARY = awkward_cpp.cpu_kernels.lib


def _require_inside(what: str, file: str, roots: list[str]) -> None:
    if not any(Path(root).resolve() in Path(file).resolve().parents for root in roots):
        raise SettingError(f"{what} is {file}, which is not this side's own: expected it in {roots[0]}")


def _check_imports() -> None:
    _require_inside("the kernel library", LIBRARY._name, list(awkward_cpp.__path__))
    if os.environ.get("AWKWARD_PYTHON"):
        return
    roots = [os.environ[name] for name in ("MATRIX_BUILD", "MATRIX_SOURCE") if name in os.environ]
    _require_inside("awkward", ak.__file__, roots)
    _require_inside("the kernel library", LIBRARY._name, roots)
    if os.environ.get("AWKWARD_VERSION", ak.__version__) != ak.__version__:
        raise SettingError(f"imported Awkward {ak.__version__}, not {os.environ['AWKWARD_VERSION']}")


_check_imports()
