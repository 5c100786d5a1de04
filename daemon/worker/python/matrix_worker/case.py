"""The `case` object that a benchmark is given.

The benchmark is in charge of its own set-up and clean-up, so matrix-run's requests are answered from inside
`measure`: it replies to `open`, serves each `run`, and returns on `close`.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, NoReturn

from . import outcome
from .call import Action, Call, Raises
from .channel import Channel

if TYPE_CHECKING:
    from .gpu import Gpu

_ABSENT: Any = object()


class Skip(BaseException):
    """Carries the reply. Not an Exception, so that a benchmark's own handlers let it through."""


class Axes(dict):  # type: ignore[type-arg]
    def __missing__(self, name: str) -> NoReturn:
        raise LookupError(f'the benchmark asks for axis "{name}", which the spec lacks: add it under axes')


class Case:
    def __init__(self, channel: Channel, axes: dict[str, Any], current_pass: str, gpu: Gpu | None) -> None:
        self.axes = Axes(axes)
        self.seed = int(os.environ["MATRIX_SEED"])
        self.variant = os.environ["MATRIX_VARIANT"]
        self.device = "gpu" if gpu else "cpu"
        self.stream = gpu.stream if gpu else None
        self._gpu = gpu
        self._pass = current_pass
        self._channel = channel
        self.verifying = current_pass == "verify"
        self._measured = self._closed = False
        self._files: dict[str, dict[str, outcome.Encoding]] = {}
        self._remarks: dict[str, str] = {}

    def skip(self, reason: str = "") -> NoReturn:
        raise Skip("skip", reason)

    def missing(self, reason: str = "") -> NoReturn:
        """Says that this variant lacks what the case measures."""
        raise Skip("missing", reason)

    def note(self, text: str) -> None:
        """Adds a remark under the case in the report."""
        self._remarks["note"] = self._remarks.get("note", "") + " ".join(text.split()) + "\n"

    def cover(self, group: str, name: str) -> None:
        """Marks an item of the module's coverage() as reached."""
        if self.verifying:
            self._channel.send("covered", group, name)

    def measure(
        self,
        function: Action,
        *,
        reset: Action | None = None,
        finish: Action | None = None,
        outputs: Any = _ABSENT,
        expected: Any = _ABSENT,
        raises: Raises | None = None,
        timed: bool = True,
    ) -> Any:
        """Checks and times `function()`, and returns its result."""
        if self._measured:
            raise RuntimeError("case.measure was called twice: give each measurement its own benchmark")
        self._measured = True
        call = Call(function, reset, finish, raises, self._gpu)
        if self._gpu:
            self._gpu.make_stream_current()
            self._gpu.fence()
        self._channel.send("ok")
        while (request := self._channel.receive())[0] == "run":
            call.repeat(int(request[1]))
            self._channel.send("ok", *self._run(call, int(request[2])))
        self._closed = True
        if not timed:
            self._remarks["untimed"] = "on request"
        if len(request) > 1:
            self._capture(request[1], call, outputs, expected)
        return call.result

    def _run(self, call: Call, calls: int) -> tuple[object, ...]:
        if self._pass == "allocate":
            import json

            from . import allocations

            counters = allocations.heap(call.probe, Call(lambda: None, None, None, None, None).probe)
            if self._gpu:
                counters.update(allocations.pool(call.probe))
            return 0, 0, -1, json.dumps(counters)
        if self._pass == "trace" and self._gpu:
            self._gpu.record(True)
            times = call.repeat(calls)
            self._gpu.record(False)
            return times
        return call.repeat(calls)

    def _capture(self, path: str, call: Call, outputs: Any, expected: Any) -> None:
        parts: dict[str, outcome.Encoding] = {}
        self._files[path] = parts
        if call.raises:
            self._remarks.update(raised=call.stage or "nothing", mismatch=call.mismatch())
        label, value = "result", call.result
        if outputs is not _ABSENT:
            label, value = "outputs", outputs() if callable(outputs) else outputs
            parts["outputs"] = outcome.encode(value)
        if not call.raises:
            parts["result"] = outcome.encode(call.result)
        opaque = parts[label].opaque if label in parts else []
        if expected is not _ABSENT:
            wanted = outcome.encode_expected(expected, value)
            self._files[path + ".expected"] = {label: wanted}
            self._remarks["expected"] = label
            if opaque and len(opaque) == len(wanted.opaque):
                # The whole goes first, since the members of a set come in no particular order.
                opaque = [] if outcome.equal(expected, value) else self._match(label, wanted.opaque, opaque)
        elif outputs is _ABSENT and call.result is None and not call.raises:
            self._remarks["empty"] = "the call returns None: return its result, or pass outputs="
        if opaque:
            kinds = " and ".join(sorted({type(item).__name__ for item in opaque}))
            self._remarks["empty"] = (
                f"{kinds} objects cannot be compared: return plain data, or pass outputs="
            )

    def _match(self, label: str, wanted: list[object], found: list[object]) -> list[object]:
        """Compares opaque objects with ==, and returns those that it says nothing about."""
        undecided = []
        for expected, item in zip(wanted, found):
            same = outcome.equal(expected, item)
            if same is None:
                undecided.append(item)
            elif not same and not self._remarks.get("mismatch"):
                self._remarks["mismatch"] = (
                    f"{label}: expected {expected!r:.120}, {self.variant} {item!r:.120}"
                )
        return undecided

    def _conclude(self) -> list[str]:
        """Writes the outcome once the benchmark has returned, and gives the reply to `close`."""
        if not self._measured:
            return ["error", "the benchmark never called case.measure"]
        if not self._closed:
            return [
                "error",
                "the call raised an exception, which the benchmark caught: declare it with raises=",
            ]
        try:
            for path, parts in self._files.items():
                outcome.write(path, parts)
        except OSError as problem:
            return ["fault", f"cannot write a case's outcome: {problem.strerror}"]
        return ["ok", *(field for remark in self._remarks.items() for field in remark)]
