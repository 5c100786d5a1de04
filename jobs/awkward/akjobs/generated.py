"""The case that checks one specialization on generated inputs of one kind.

Its result has an entry for each input, named after that input, from the smallest up. So where the sides
differ, matrixd names a small input that shows it. Where a side departs from what is expected of it, the input
is also shrunk, for a note.
"""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from . import bounds, calls, definitions, generators, sandbox
from .bounds import Result
from .contracts import Specialization
from .generators import Sample, shrink
from .generators.draw import Plan
from .inputs import Inputs

_SHOWN = 12  # elements of an array, in an input's name
_MOST_KEPT = 1000  # elements of an array of integers; a longer one is compared by its hash
_HANGS = "hangs"
_MOST_SHRUNK = 4  # cases of one kernel: a single bug may fail hundreds

_shrunk: Counter[str] = Counter()  # by kernel


class _Trial(NamedTuple):
    sample: Sample
    found: Result
    expected: Result

    @property
    def has_failed(self) -> bool:
        found, expected = self.found.written, self.expected.written
        if self.found[:2] != self.expected[:2] or found.keys() != expected.keys():
            return True
        return not all(_agree(found[name], expected[name]) for name in found)


def _agree(found: Any, expected: Any) -> bool:
    if found.tobytes() == expected.tobytes():
        return True
    if found.dtype.kind != "f" or found.shape != expected.shape:
        return False
    rtol, atol = (float(os.environ.get(name) or 0) for name in ("rtol", "atol"))
    with np.errstate(all="ignore"):
        return bool(np.allclose(found, expected, rtol, atol, equal_nan=True))


class _Checker:
    """Samples are of the offered signature, so that both sides name them alike."""

    def __init__(self, offered: Specialization, own: Specialization, on_gpu: bool) -> None:
        self.gaps: set[str] = set()  # why the definition was of no use
        self._offered = offered
        self._own = own
        self._on_gpu = on_gpu

    def _own_inputs(self, sample: Sample) -> Inputs:
        if self._own == self._offered:
            return sample.inputs
        return generators.sample(self._own, sample.plan, sample.tape).inputs

    def _on_cpu(self, inputs: Inputs) -> Result:
        try:
            return bounds.observe(self._own, inputs)
        except sandbox.CrashError as crash:
            return Result(_HANGS if crash.is_hang else str(crash), None, {}, has_ended_well=False)

    def _expected(self, inputs: Inputs, is_invalid: bool, on_cpu: Result) -> Result:
        """Whatever the definition leaves open is expected to be as the CPU kernel has it."""
        if is_invalid:
            return on_cpu if on_cpu.message and on_cpu.has_ended_well else Result("an error", None, {})
        constants = [argument.name for argument in self._own.arguments if argument.is_const]
        written = {name: array for name, array in on_cpu.written.items() if name not in constants}
        try:
            written.update(definitions.outputs(self._own, inputs))
        except definitions.UndefinedError as gap:
            self.gaps.add(str(gap))
        return Result(None, None, written)

    def run(self, sample: Sample) -> _Trial:
        inputs = self._own_inputs(sample)
        found = on_cpu = self._on_cpu(inputs)
        # An input on which the CPU kernel crashes, or that it should refuse and does not, is kept off a GPU.
        if self._on_gpu and on_cpu.has_ended_well and bool(on_cpu.message) == sample.is_invalid:
            found = calls.observe_on_gpu(self._own, inputs)
            # CUDA adds its own words to the CPU's message, and RawKernels lose the position.
            if on_cpu.message and on_cpu.message in (found.message or ""):
                found = found._replace(message=on_cpu.message, position=found.position or on_cpu.position)
        return _Trial(sample, found, self._expected(inputs, sample.is_invalid, on_cpu))

    def smallest(self, trial: _Trial) -> _Trial:
        """A hang is too slow to be shrunk."""
        failures = [trial]

        def fails(sample: Sample) -> bool:
            if failures[-1].found.message == _HANGS:
                return False
            other = self.run(sample)
            if other.has_failed:
                failures.append(other)
            return other.has_failed

        shrink.smallest(self._offered, trial.sample, fails)
        return self._with_overrun(failures[-1])

    def _with_overrun(self, trial: _Trial) -> _Trial:
        if trial.found.has_ended_well or trial.found.message == _HANGS:
            return trial
        for guard in ("end", "start"):
            if names := bounds.overrun(self._own, self._own_inputs(trial.sample), guard):
                return trial._replace(found=trial.found._replace(message=f"goes past the {guard} of {names}"))
        return trial


def _show(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_show, value))}]"
    if not isinstance(value, np.ndarray):
        return str(value)
    if len(value) <= _SHOWN:
        return str(value.tolist())
    return f"{str(value[:4].tolist())[:-1]}, … {len(value)} in all]"


def _name(sample: Sample) -> str:
    return ", ".join(f"{name}={_show(it)}" for name, it in sample.inputs.items() if name not in sample.blanks)


def _brief(array: Any) -> Any:
    if len(array) <= _MOST_KEPT or array.dtype.kind == "f":
        return array
    return f"{len(array)} elements with the hash {hashlib.sha1(array.tobytes()).hexdigest()[:16]}"


def _entry(result: Result) -> dict[str, Any]:
    error = f"{result.message}, at {result.position}" if result.position else result.message
    return {"error": error, "writes": {name: _brief(array) for name, array in result.written.items()}}


def _difference(trial: _Trial) -> str:
    found, expected = trial.found, trial.expected
    if not found.has_ended_well:
        return str(found.message)
    if found[:2] != expected[:2]:
        return f"gives the error {_entry(found)['error']!r}" if found.message else "gives no error"
    for name, array in found.written.items():
        wanted = expected.written.get(name)
        if wanted is None:
            return f"overwrites {name}"
        if not _agree(array, wanted):
            if len(array) <= _SHOWN or len(array) != len(wanted):
                return f"writes {name}={_show(array)}, not {_show(wanted)}"
            at = np.argmax((array != wanted) & ((array == array) | (wanted == wanted)))
            return f"writes {name}[{at}]={array[at]}, not {wanted[at]}"
    return f"does not write {', '.join(sorted(expected.written.keys() - found.written.keys()))}"


def check(case: Any, offered: Specialization, own: Specialization, plans: list[Plan], on_gpu: bool) -> None:
    """`offered` is the candidate's signature, and `own` this side's. Raises LackingError."""
    source = generators.source(case.seed, offered.name, plans[0])
    trials: dict[str, _Trial] = {}
    checker = _Checker(offered, own, on_gpu)
    for number, plan in enumerate(plans, 1):
        trial = checker.run(generators.sample(offered, plan, source))
        trials[f"{number:02}: {_name(trial.sample)}"] = trial
        if trial.found.message == _HANGS:
            break
    failure = next((trial for trial in trials.values() if trial.has_failed), None)
    if failure and _shrunk[own.kernel] < _MOST_SHRUNK:
        _shrunk[own.kernel] += 1
        failure = checker.smallest(failure)
        case.note(
            f"smallest failing input: on {_name(failure.sample)}, {case.variant} {_difference(failure)}"
        )
    if failure:
        sandbox.dismiss()
    for gap in sorted(checker.gaps):
        case.note(f"only the variants are compared where {gap}")
    found = {name: _entry(trial.found) for name, trial in trials.items()}
    expected = {name: _entry(trial.expected) for name, trial in trials.items()}
    case.measure(lambda: found, expected=expected, timed=False)
