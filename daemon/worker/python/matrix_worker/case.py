"""The `case` object that a benchmark is given.

The benchmark is in charge of its own set-up and clean-up, so matrix-run's requests are answered from inside
`measure`: it replies to `open`, serves each `run` and `survey`, and returns on `close`.
"""

from __future__ import annotations

import gc
import os
import re
from typing import TYPE_CHECKING, Any, Callable, NoReturn

from . import doubts, outcome
from .call import Action, Call, Raises, Tally
from .channel import Channel
from .clock import Clock, queued_ns

if TYPE_CHECKING:
    from .clobber import Restorer, Watch
    from .gpu import Gpu
    from .survey import Survey

_ABSENT: Any = object()


class Skip(BaseException):
    """Carries the reply. Not an Exception, so that a benchmark's own handlers let it through."""


class Axes(dict):  # type: ignore[type-arg]
    def __missing__(self, name: str) -> NoReturn:
        raise LookupError(f'the benchmark asks for axis "{name}", which the spec lacks: add it under axes')


def _encode(call: Call, outputs: Any) -> tuple[dict[str, outcome.Encoding], str, Any]:
    """The latest call's outcome, and the label and value of the part that `expected` is about."""
    parts = {}
    result = call.view(call.result) if call.view and not call.raises else call.result
    label, value = "result", result
    if outputs is not _ABSENT:
        label, value = "outputs", outputs
        parts["outputs"] = outcome.encode(value)
    if call.is_compared and not call.raises:
        parts["result"] = outcome.encode(result)
    return parts, label, value


def _prepare_survey(call: Call, outputs: Any, get_outputs: Action) -> Survey:
    from .outputs import Outputs
    from .survey import Survey

    return Survey(call, Outputs(outputs), get_outputs, lambda value: _encode(call, value)[0])


def _watch_inputs(function: Action) -> Watch:
    from .clobber import Watch

    return Watch(function)


def _restore_inputs(call: Call, lines: str, *, checks: bool) -> Restorer:
    from .clobber import Restorer

    restorer = Restorer(call.subject, lines, checks=checks)
    call.add_reset(restorer.restore)
    return restorer


def _peruse(call: Call, get_outputs: Action) -> list[object]:
    from .deferred import peruse

    return peruse(call, get_outputs)


def _count_calls(call: Call) -> list[object]:
    from .profiling import count_calls

    return count_calls(call)


def _find_suites_functions(call: Call, suite: list[str]) -> list[str]:
    from .reach import find_suites_functions

    return find_suites_functions(call, suite)


def _find_doubt(call: Call, watch: Watch | None, first_items: doubts.FirstItems, since_ns: int) -> str | None:
    """For a call with no `outputs` or `expected`: why its result may not be its answer."""
    written = watch.written() if watch and doubts.is_status(call.result) else None
    if written:
        return f"the call returns {call.result}, and writes to the {written}: pass outputs="
    path = doubts.find_written_path(call.result, since_ns)
    if path:
        return f"the call returns {path}, which the case wrote: pass outputs= a function that reads it"
    if first_items.have_changed:
        return "the iterator writes over an item that it has given, so only the last was seen: return copies"
    return None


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
        self.is_in_suite = False  # it was written for another tool, so it cannot pass `outputs`
        self.timeout_s: float | None = None  # of a call, while verifying
        self.compares_result = True
        self.tally = Tally()
        self._measured = self._closed = False
        self._opened_ns = Clock.file_ns()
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

    def _remark(self, name: str, text: str) -> None:
        """Sets a part of the reply to `close`."""
        self._remarks[name] = text

    def _limit(self, seconds: float | None) -> None:
        """While verifying, gives the next step that long, in place of matrix-run's own limit."""
        if seconds and self.verifying:
            self._channel.send("limit", float(seconds))

    def measure(
        self,
        function: Action,
        *,
        reset: Action | None = None,
        finish: Action | None = None,
        outputs: Any = _ABSENT,
        view: Callable[[Any], object] | None = None,
        expected: Any = _ABSENT,
        raises: Raises | None = None,
        timed: bool = True,
    ) -> Any:
        """Checks and times `function()`, and returns its result."""
        if self._measured:
            raise RuntimeError("case.measure was called twice: give each measurement its own benchmark")
        self._measured = True
        call = Call(function, reset, finish, raises, self._gpu)
        call.is_compared, call.tally, call.view = self.compares_result, self.tally, view
        get_outputs = outputs if callable(outputs) else lambda: outputs
        if self._gpu:
            self._gpu.make_stream_current()
            self._gpu.fence()
        survey = _prepare_survey(call, outputs, get_outputs) if self._pass == "recheck" else None
        watch = _watch_inputs(function) if self.verifying and reset is None else None
        first_items = doubts.FirstItems()
        call.peek = first_items.peek if self.verifying else None
        request = self._serve(call, survey, get_outputs)
        call.close()
        if not timed:
            self._remarks["declines_timing"] = "yes"
        if len(request) > 1:
            self._capture(request[1], call, get_outputs(), expected)
            if watch:
                self._files[request[1]]["<inputs>"] = outcome.encode(watch.changes())
                self._remarks["changes"] = watch.consumed()
            is_bare = self.verifying and outputs is _ABSENT and expected is _ABSENT and not view
            if is_bare and (doubt := _find_doubt(call, watch, first_items, self._opened_ns)):
                self._remarks["empty"] = doubt
        return call.result

    def _serve(self, call: Call, survey: Survey | None, get_outputs: Action) -> list[str]:
        """Returns the request to close."""
        restorer = None
        self._channel.send("ok")
        while (request := self._channel.receive())[0] != "close":
            if request[0] == "read":
                call.count_reading(get_outputs)
            elif request[0] == "restore":
                restorer = _restore_inputs(call, request[1], checks=self.verifying)
                if survey:
                    survey.restorer = restorer
            elif request[0] == "count":
                self._channel.send("ok", *_count_calls(call))
            elif request[0] == "reach":
                self._channel.send("ok", *_find_suites_functions(call, request[1:]))
            elif request[0] == "peruse":
                self._channel.send("ok", *_peruse(call, get_outputs))
            elif request[0] == "mislead" and survey:
                self.tally.has_swapped_inputs = True
                self._channel.send("ok", "suspect", "yes" if survey.mislead() else "")
            elif request[0] == "survey":
                # Any round may resume the search for slow calls, which restores no outputs.
                survey = survey or _prepare_survey(call, _ABSENT, get_outputs)
                self.tally.has_swapped_inputs |= request[1] == "fresh"
                slices, calls, limit_ns = map(int, request[2:5])
                self._channel.send("ok", *survey.answer(request[1], slices, calls, limit_ns, request[5]))
            else:
                self._limit(self.timeout_s and self.timeout_s * (int(request[1]) + int(request[2])))
                call.repeat(int(request[1]))
                self._channel.send("ok", *self._run(call, int(request[2]), *request[3:4]))
        self._closed = True
        if restorer and not restorer.has_repeated():
            self._remarks["unrepeatable"] = "yes"
        return request

    def _run(self, call: Call, calls: int, clock: str = "") -> tuple[object, ...]:
        if self._pass == "first":
            before_ns = queued_ns()
            times, cpu_ns, own_ns = call.repeat_metered(calls)
            if own_ns < 0:
                own_ns = max(cpu_ns, times[0] - (queued_ns() - before_ns))
            return (*times, "", cpu_ns, own_ns)
        if clock:
            times, cpu_ns, own_ns = call.repeat_metered(calls)
            if clock == "own" and own_ns >= 0:
                times = own_ns, times[1] * own_ns // max(times[0], 1), -1
            return (*times, "", cpu_ns, own_ns)
        if self._pass == "leak":
            times = call.repeat(calls)
            gc.collect()  # garbage that waits for the collector is no leak
            return times
        if self._pass == "profile":
            from .profiling import sample

            return sample(call, calls)
        if self._pass == "allocate":
            import json

            from . import allocations

            # A full collection empties the interpreter's free lists, which otherwise hold whatever was left
            # by the imports: more if they had to be compiled. A call then puts back what calls leave there.
            gc.collect()
            call.once()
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
        parts, label, value = _encode(call, outputs)
        self._files[path] = parts
        if call.raises:
            self._remarks.update(raised=call.stage or "nothing", mismatch=call.mismatch())
        opaque = parts[label].opaque if label in parts else []
        if expected is not _ABSENT:
            wanted = outcome.encode_expected(expected, value)
            self._files[path + ".expected"] = {label: wanted}
            self._remarks["expected"] = label
            if opaque and len(opaque) == len(wanted.opaque):
                # The whole goes first, since the members of a set come in no particular order.
                opaque = [] if outcome.equal(expected, value) else self._match(label, wanted.opaque, opaque)
        elif not call.is_compared:
            self._remarks["empty"] = "parity.output is false"
        elif doubts.is_nothing(value) and (call.view or doubts.is_nothing(call.result)) and not call.raises:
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
                wrong, given = f"{label}: expected {expected!r:.120}", f"{item!r:.120}"
                self._remarks.update(mismatch=f"{wrong}, {self.variant} {given}", finding=f"{wrong} {given}")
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
        if self.is_in_suite and "empty" in self._remarks:
            self._remarks["empty"] = re.sub(r"(, or|:) pass outputs=.*", "", self._remarks["empty"])
        return ["ok", *(field for remark in self._remarks.items() for field in remark)]
