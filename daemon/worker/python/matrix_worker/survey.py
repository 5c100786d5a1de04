"""Answers `survey`: a run of calls, cut into slices that are timed one by one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable, Dict

from . import inputs, lazy, outcome
from .call import Action, Call
from .clock import Clock, Stopwatch, time_alone
from .outputs import Outputs

if TYPE_CHECKING:
    from .clobber import Restorer

Parts = Dict[str, outcome.Encoding]

_MAX_OUTCOMES = 2
# Copies are all kept, or a later one would get an earlier one's address.
_MAX_COPIED_BYTES = 256 << 20
_FEWEST_FRESH_SLICES = 8
_TIMED_READS = 9


class Survey:
    def __init__(
        self, call: Call, outputs: Outputs, get_outputs: Action, encode: Callable[[object], Parts]
    ) -> None:
        """`encode` gives the latest call's outcome, from what `get_outputs` returned."""
        self._get_outputs = get_outputs
        self._call, self._outputs, self._encode = call, outputs, encode
        self._previous: Parts | None = None
        self._copier = inputs.Copier(outputs.identities)
        self._copies: list[object] = []
        self.restorer: Restorer | None = None  # of the inputs, if calls change them

    def answer(self, kind: str, slices: int, calls: int, limit_ns: int, path: str) -> list[object]:
        deadline_ns = Clock.wall_ns() + limit_ns
        times: list[int] = []
        reads: list[int] = []
        outcomes, mismatch = 0, ""
        for index in range(slices):
            if kind == "fresh":
                self._copy_inputs(install=index % 2 == 0)
            if kind == "checked" or (kind == "fresh" and index % 2 == 0):
                self._outputs.restore()
            switches = Stopwatch.switches
            (wall_ns, _, _), _, own_ns = self._call.repeat_metered(calls)
            times += wall_ns, own_ns, int(Stopwatch.switches != switches)
            if kind == "checked":
                if index < _TIMED_READS:
                    outputs, read_ns = self._read()
                    reads.append(read_ns)
                else:
                    outputs = self._get_outputs()
                mismatch = self._call.mismatch()
                outcomes += self._write_if_new(f"{path}-{outcomes}", outputs)
                del outputs
            if kind == "fresh" and index + 1 < _FEWEST_FRESH_SLICES:
                continue
            is_full = outcomes == _MAX_OUTCOMES or self._copier.size_bytes > _MAX_COPIED_BYTES
            if mismatch or is_full or Clock.wall_ns() > deadline_ns:
                break
        # Work that was put off is in every read. A cold cache or a busy machine slows only some.
        read_ns = min(reads, default=0)
        text = " ".join(map(str, times))
        return ["times", text, "outcomes", outcomes, "mismatch", mismatch, "read_ns", read_ns]

    def mislead(self) -> bool:
        """Calls on other values, and then on the right ones. Returns whether the outcome stayed the same."""
        changed = inputs.disguise(inputs.references(self._call.subject), self._outputs.identities)
        if not changed:
            return False
        try:
            misled = self._call_afresh()
        finally:
            for reference in reversed(changed):
                reference.replace(reference.value)
        return self._call_afresh() == misled

    def _call_afresh(self) -> Parts:
        self._outputs.restore()
        self._call.once()
        return self._encode(self._get_outputs())

    def _copy_inputs(self, install: bool) -> None:
        """Copies that are not installed leave the caches as cold as those that are."""
        if self.restorer:
            self.restorer.restore()
        for reference in inputs.references(self._call.subject):
            twin = self._copier.copy(reference.value)
            if install and twin is not reference.value:
                self._copies.append(reference.value)
                reference.replace(twin)
        if self.restorer:
            self.restorer.follow()

    def _read(self) -> tuple[object, int]:
        """The outputs, and what it took to get them and to read the parts of the outcome that may be lazy."""
        outputs, getting_ns = time_alone(self._get_outputs)
        readers = lazy.readers((self._call.result, outputs))
        return outputs, getting_ns + (time_alone(lambda: lazy.read(readers))[1] if readers else 0)

    def _write_if_new(self, path: str, outputs: object) -> bool:
        parts = self._encode(outputs)
        if parts == self._previous:
            return False
        self._previous = parts
        outcome.write(path, parts)
        return True
