"""The case that checks and times one public operation.

The verify pass first tries the operation on the CPU. That tells an invalid combination from a valid one, and
gives a GPU its expected values.
"""

from __future__ import annotations

import importlib.util
import sys
from functools import partial
from typing import Any, Callable

import awkward as ak

from . import exchange, side, usage
from .catalogue import Operation
from .hooks import LackingError
from .layouts import Operands
from .snapshot import snapshot

if side.ON_GPU:
    from . import cuda

# The CPU raises IndexError for a bad index, and a drained RawKernel raises ValueError.
_ERRORS = (IndexError, ValueError)

MakeOperands = Callable[[str], Operands]  # from the name of Awkward's backend


class _RefusalError(Exception):
    """This side cannot perform the operation. `absent`: it lacks it, and the input is not to blame."""

    def __init__(self, reason: str, error: Exception | None = None, *, absent: bool = False) -> None:
        words = " ".join(str(error).split())
        super().__init__(f"{reason}: {type(error).__name__}: {words[:120]}" if error else reason)
        self.absent = absent


def _view(operation: Operation, operands: Operands, value: Any) -> Any:
    """What is compared. Some operations are meant to give None, which matrixd would take for no result."""
    seen = snapshot(operation.compared(ak, operands, value) if operation.compared else value)
    return "None" if seen is None else seen


def _is_expected(operation: Operation, error: Exception) -> bool:
    return operation.raises is not None and isinstance(error, _ERRORS) and operation.raises in str(error)


def _try_on_cpu(case: Any, operation: Operation, operands: Operands) -> Any:
    used: set[tuple[str, str]] = set()
    value = None
    try:
        with usage.watching(used) as spy:
            value = operation.function(spy, operands)
    except usage.AbsentError as absent:
        case.missing(f"no such function: {absent}")
    except Exception as error:
        if not _is_expected(operation, error):
            raise _RefusalError("invalid combination", error) from None
    else:
        if operation.raises:
            raise _RefusalError("invalid combination: the input does not make it fail")
    for group, name in used:
        case.cover(group, name)
    return value


def rehearsed(operation: Operation, operands: Operands) -> Callable[[], object] | None:
    """The operation as a call that has been made once on the CPU, or None if it was refused."""

    def call() -> object:
        try:
            return operation.function(ak, operands)
        except _ERRORS as error:
            if not _is_expected(operation, error):
                raise
            return error

    if operation.device == "gpu":
        return None
    try:
        outcome = call()
    except Exception:
        return None
    return None if operation.raises and not isinstance(outcome, _ERRORS) else call


def _rehearse(operation: Operation, operands: Operands) -> None:
    """Makes one untimed call, which builds the operands and compiles the kernels."""
    try:
        try:
            operation.function(ak, operands)
        finally:
            if operands.backend == "cuda":
                cuda.drain()
    except _ERRORS:
        if not operation.raises:
            raise


def _measure(case: Any, operation: Operation, operands: Operands, **options: Any) -> None:
    function = operation.function
    raises = (_ERRORS, operation.raises) if operation.raises else None
    view = partial(_view, operation, operands)
    if operation.answer is not None:
        options["expected"] = view(operation.answer)
    case.measure(lambda: function(ak, operands), view=view, raises=raises, **options)


def _on_cpu(case: Any, operation: Operation, make: MakeOperands, timed: bool) -> None:
    operands = make("cpu")
    if case.verifying:
        _try_on_cpu(case, operation, operands)
    else:
        _rehearse(operation, operands)
    _measure(case, operation, operands, timed=timed)


def _on_gpu(case: Any, operation: Operation, make: MakeOperands, timed: bool) -> None:
    options = {}
    if case.verifying:
        on_cpu = make("cpu")
        reference = _try_on_cpu(case, operation, on_cpu)
        options = {} if operation.raises else {"expected": _view(operation, on_cpu, reference)}
    operands = make("cuda")
    with cuda.one_backend():
        try:
            _rehearse(operation, operands)
        except cuda.DEVICE_FAULTS:
            raise
        except Exception as error:
            raise _RefusalError("does not run on CUDA", error, absent=True) from None
        if case.verifying:
            cuda.refuse_direct_compute(lambda: _rehearse(operation, operands))
        _measure(case, operation, operands, finish=cuda.drain, timed=timed, **options)


def _is_installed(package: str) -> bool:
    # Once it is imported, ROOT is a module that find_spec() refuses.
    return package in sys.modules or importlib.util.find_spec(package) is not None


def _skip_if_out_of_reach(case: Any, operation: Operation, on_gpu: bool) -> None:
    if operation.device not in (None, "gpu" if on_gpu else "cpu"):
        case.skip("runs only on the CPU" if on_gpu else "needs a GPU")
    if operation.needs and not _is_installed(operation.needs):
        case.skip(f"needs {operation.needs}")


def _refuse(case: Any, key: str, refusal: _RefusalError) -> None:
    """The baseline runs before the candidate, and leaves word of what it lacks."""
    reason, lacking = str(refusal), exchange.folder() / f"lacking-{key}"
    if refusal.absent and (not side.IS_JUDGED or lacking.exists()):
        lacking.touch()
        case.missing(reason)
    if not side.IS_JUDGED:
        case.skip(reason)
    # No other side's outcome equals this, so the case fails unless none of them has one.
    case.measure(lambda: reason, timed=False)


def measure(
    case: Any, key: str, operation: Operation, make: MakeOperands, *, on_gpu: bool, timed: bool
) -> None:
    """`key` names the case among the job's."""
    _skip_if_out_of_reach(case, operation, on_gpu)
    try:
        (_on_gpu if on_gpu else _on_cpu)(case, operation, make, timed)
    except LackingError as lacking:
        case.missing(str(lacking))
    except _RefusalError as refusal:
        if not case.verifying:
            raise
        _refuse(case, key, refusal)
