"""One kernel with its buffers, on the CPU or a GPU, and the case that checks and times it."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import cpu
from .bounds import Result
from .contracts import Argument, Specialization
from .hooks import LackingError
from .inputs import UNWRITTEN, Inputs, arrays

# Elements after each array. They keep a short overrun harmless, and show one on a GPU.
_SPARE = 64


class Expectation(NamedTuple):
    """What is known of a call beforehand. The rest is expected to be as the CPU kernel leaves it."""

    error: str | None  # part of the message
    arrays: dict[str, Any]  # the first elements of each


class _Buffer(NamedTuple):
    argument: Argument
    initial: Any  # on the host, with the spare elements
    source: Any  # the same, where `live` is
    live: Any


class _Call:
    """After run() and finish(), `record` or `exception` has the kernel's error, if it had one."""

    def __init__(self, specialization: Specialization, inputs: Inputs) -> None:
        self.buffers: dict[str, _Buffer] = {}
        self.record: Any = None
        self.exception: str | None = None
        self.deferred = False
        self._tables: list[Any] = []
        self._arguments = [
            self._bind(argument, inputs[argument.name]) for argument in specialization.arguments
        ]
        self._writable = [buffer for buffer in self.buffers.values() if not buffer.argument.is_const]

    def _place(self, array: Any) -> Any:
        return array

    def _address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def _pass(self, argument: Argument, value: Any) -> Any:
        return self._address(value) if argument.depth else value

    def _bind(self, argument: Argument, value: Any) -> Any:
        views = []
        for name, array in arrays(argument.name, value).items():
            spare = np.full(_SPARE, UNWRITTEN if argument.is_output else 0, array.dtype)
            initial = np.concatenate([array, spare])
            source = self._place(initial)
            self.buffers[name] = _Buffer(argument, initial, source, source.copy())
            # Kernels on a GPU take lengths from their arrays, so they must not see the spare elements.
            views.append(self.buffers[name].live[: len(array)])
        if argument.depth == 2:
            views = [self._place(np.array([self._address(view) for view in views], np.int64))]
            self._tables += views
        return self._pass(argument, views[0] if argument.depth else value)

    def reset(self) -> None:
        for buffer in self._writable:
            buffer.live[...] = buffer.source

    def message(self) -> str | None:
        text = getattr(self.record, "str", None)
        return text.decode(errors="replace") if text else self.exception

    def position(self) -> list[int] | None:
        """Where the kernel failed. An exception does not say."""
        return [int(self.record.id), int(self.record.attempt)] if getattr(self.record, "str", None) else None

    def contents(self) -> dict[str, Any]:
        return {name: buffer.live for name, buffer in self.buffers.items()}


class _CpuCall(_Call):
    def __init__(self, specialization: Specialization, inputs: Inputs) -> None:
        super().__init__(specialization, inputs)
        self._kernel = cpu.kernel(specialization)

    def run(self) -> None:
        self.record = self._kernel(*self._arguments)


class _CudaCall(_Call):
    def __init__(self, specialization: Specialization, inputs: Inputs) -> None:
        from . import cuda

        self._cuda = cuda
        self._kernel = cuda.kernel(specialization.key)
        super().__init__(specialization, inputs)

    def _place(self, array: Any) -> Any:
        return self._cuda.upload(array)

    def _address(self, array: Any) -> int:
        return int(array.data.ptr)

    def _pass(self, argument: Argument, value: Any) -> Any:
        # CuPy would pass a Python float as a double, whatever the kernel takes.
        return argument.dtype.type(value) if argument.depth == 0 and argument.dtype.kind == "f" else value

    def reset(self) -> None:
        super().reset()
        self.record, self.exception, self.deferred = None, None, False
        self._cuda.fence()

    def run(self) -> None:
        try:
            self.record = self._kernel(*self._arguments)
        except (ValueError, IndexError) as error:
            self.exception = str(error)

    def finish(self) -> None:
        try:
            self._cuda.drain()
        except ValueError as error:
            if self.message() is None:
                self.exception, self.deferred = str(error), True

    def contents(self) -> dict[str, Any]:
        return {name: buffer.live.get() for name, buffer in self.buffers.items()}


def _same(first: Any, second: Any) -> bool:
    return bool(first.tobytes() == second.tobytes())


def _error(call: _Call, reference: _Call) -> dict[str, Any]:
    message, wanted = call.message(), reference.message()
    return {
        # CUDA adds its own words to the CPU's message.
        "error": wanted if message and wanted and wanted in message else message,
        # RawKernels lose the position, so it is held to the CPU's only where there is one.
        "id and attempt": call.position() or (reference.position() if message else None),
    }


def _outcome(call: _Call, reference: _Call, partial_writes: bool) -> dict[str, Any]:
    """An input that is left alone is not named, since another version's kernel may not take it."""
    outcome = {**_error(call, reference), "overwrites": []}
    for name, array in call.contents().items():
        argument = call.buffers[name].argument
        is_written = argument.is_output or not _same(array, call.buffers[name].initial)
        if is_written and argument.is_const:
            outcome["overwrites"].append(name)
        elif is_written and (partial_writes or not reference.message()):
            outcome[name] = array
    return outcome


def _quick_outcome(call: _Call, reference: _Call, names: list[str]) -> dict[str, Any]:
    """The outcome of a call that has been verified. matrixd would time a slow look at it as a lazy result."""
    return {**_error(call, reference), "overwrites": [], **{name: call.buffers[name].live for name in names}}


def _expected(reference: _Call, expectation: Expectation, partial_writes: bool) -> dict[str, Any]:
    expected = _outcome(reference, reference, partial_writes)
    if (
        expectation.error is None
        or expectation.error not in (expected["error"] or "")
        or not expected["error"]
    ):
        expected["error"] = expectation.error
    expected["overwrites"] = []
    for name, known in expectation.arrays.items():
        if name in expected:
            expected[name] = np.concatenate([known, expected[name][len(known) :]])
    return expected


def observe_on_gpu(specialization: Specialization, inputs: Inputs) -> Result:
    """One call of this side's CUDA kernel. Raises LackingError."""
    call = _CudaCall(specialization, inputs)
    call.reset()
    try:
        call.run()
        call.finish()
    except Exception as error:
        call.reset()  # raises again if the device can no longer be used
        return Result(f"raises {type(error).__name__}: {error}", None, {}, has_ended_well=False)
    if call.message():
        return Result(call.message(), call.position(), {})
    written = {}
    for name, array in call.contents().items():
        buffer = call.buffers[name]
        if not _same(array[-_SPARE:], buffer.initial[-_SPARE:]):
            return Result(f"goes past the end of {name}", None, {}, has_ended_well=False)
        if buffer.argument.is_output or not _same(array, buffer.initial):
            written[name] = array[:-_SPARE]
    return Result(None, None, written)


def measure(
    case: Any,
    specialization: Specialization,
    inputs: Inputs,
    expectation: Expectation,
    *,
    on_gpu: bool,
    timed: bool,
    partial_writes: bool = True,
    overrun: str | None = None,
) -> None:
    """Checks this side's kernel against the expectation and its CPU kernel; matrixd compares the sides."""
    if not cpu.has(specialization):
        case.missing(f"not in the library: {specialization.name}")
    reference = _CpuCall(specialization, inputs)
    reference.run()
    try:
        call = (_CudaCall if on_gpu else _CpuCall)(specialization, inputs)
    except LackingError as lacking:
        case.missing(str(lacking))
    bounds = {"goes past the end of": overrun}
    expected = _expected(reference, expectation, partial_writes)
    if case.verifying:
        outcome = partial(_outcome, call, reference, partial_writes)
    else:
        outcome = partial(
            _quick_outcome, call, reference, [name for name in call.buffers if name in expected]
        )
    case.measure(
        call.run,
        reset=call.reset,
        finish=call.finish if isinstance(call, _CudaCall) else None,
        outputs=lambda: {**outcome(), **bounds},
        expected={**expected, **bounds},
        timed=timed,
    )
    if call.deferred:
        case.note(f"{case.variant} reports the error on completion, not in the call")
