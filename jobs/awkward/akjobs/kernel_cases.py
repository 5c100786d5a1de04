"""The cases that check and time kernels, for any job that has chosen some.

Cases are listed from the *offered* specializations: the candidate's, and those that only this side has. So
the sides list the same cases, and make the same inputs for them.
"""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any, Callable, Dict, Iterator, Tuple

from . import (
    calls,
    contracts,
    cpu,
    definitions,
    fixtures,
    generated,
    generators,
    inputs,
    recorder,
    selectors,
    side,
    suites,
)
from .contracts import Specialization
from .generators import edges
from .generators.draw import TYPICAL, Plan
from .hooks import LackingError
from .selectors import Shape

Case = Tuple[str, Dict[str, Any], Callable[[Any], None]]

# Groups for coverage(), each of kernels' names.
CHECKED = "Kernels with inputs"
TIMED = "Kernels with large inputs"


def _offered(kernel: str) -> dict[str, Specialization]:
    candidate = contracts.of("candidate")
    own = contracts.of(side.NAME).kernels.get(kernel, {})
    removed = {name: it for name, it in own.items() if not candidate.find(it)}
    return {**candidate.kernels.get(kernel, {}), **removed}


@lru_cache(maxsize=None)
def _selected_names() -> frozenset[str]:
    kernels = {**contracts.of(side.NAME).kernels, **contracts.of("candidate").kernels}
    return frozenset(selectors.select("specialization", (name for it in kernels for name in _offered(it))))


def _selected(kernel: str) -> list[Specialization]:
    return [offered for name, offered in _offered(kernel).items() if name in _selected_names()]


def _counterpart(case: Any, offered: Specialization) -> Specialization:
    own = contracts.of(side.NAME).find(offered)
    if own is None:
        case.missing(f"new specialization: {offered.name}")
    assert own is not None
    if not cpu.has(own):
        case.missing(f"not in the library: {own.name}")
    return own


def _own(case: Any, offered: Specialization) -> Specialization:
    """This side's counterpart, if it can be given the same generated input and writes the same things."""
    own = _counterpart(case, offered)
    if change := generators.misfit(own) or inputs.clash(own, offered):
        case.missing(f"signature changed: the baseline {change}")
    return own


def _check_fixture(offered: Specialization, number: int, on_gpu: bool, case: Any) -> None:
    case.cover(CHECKED, offered.kernel)
    fixtures.check(case, offered, number, on_gpu)


def _check_generated(offered: Specialization, plans: list[Plan], on_gpu: bool, case: Any) -> None:
    own = _own(case, offered)
    case.cover(CHECKED, offered.kernel)
    try:
        generated.check(case, offered, own, plans, on_gpu)
    except LackingError as lacking:
        case.missing(str(lacking))


def _lack_generator(offered: Specialization, case: Any) -> None:
    why = f"{offered.kernel} {generators.misfit(offered)}"
    if fixtures.of(offered):
        case.skip(f"no input can be generated: {why}")
    # A case that only the candidate skips is lost, which keeps the job from passing.
    if side.NAME == "candidate":
        case.skip(f"no input to check: {why}, and no fixture; give it either")
    case.measure(lambda: "no input", timed=False)


def checks(kernels: list[str], *, on_gpu: bool) -> Iterator[Case]:
    """Every specialization, on each fixture and on each kind of generated input."""
    for offered in (offered for kernel in kernels for offered in _selected(kernel)):
        for number in range(len(fixtures.of(offered))):
            yield offered.name, {"fixture": number}, partial(_check_fixture, offered, number, on_gpu)
        if generators.misfit(offered):
            yield offered.name, {}, partial(_lack_generator, offered)
            continue
        for edge, plans in edges.of(offered).items():
            yield offered.name, {"input": edge}, partial(_check_generated, offered, plans, on_gpu)


def _measure(
    case: Any,
    own: Specialization,
    values: inputs.Inputs,
    error: str | None,
    on_gpu: bool,
    timed: bool,
) -> None:
    case.cover(TIMED, own.kernel)
    defined = {}
    if case.verifying and error is None:
        try:
            defined = definitions.outputs(own, values)
        except definitions.UndefinedError as gap:
            case.note(f"only the variants are compared where {gap}")
    # Threads go on past a bad element where a loop stops. Comparing what a failed call leaves would fail
    # every RawKernel, and a baseline that fails is not timed. Fixtures do compare it.
    partial_writes = not side.JOB_USES_GPU
    expectation = calls.Expectation(error, defined)
    calls.measure(case, own, values, expectation, on_gpu=on_gpu, timed=timed, partial_writes=partial_writes)


def _time_generated(
    offered: Specialization, shape: Shape, error: str | None, on_gpu: bool, timed: bool, case: Any
) -> None:
    own = _own(case, offered)
    plan = Plan(shape.rows, shape.width, TYPICAL, is_invalid=error is not None)
    sample = generators.sample(own, plan, generators.source(case.seed, offered.name))
    _measure(case, own, sample.inputs, error, on_gpu, timed)


def _time_recorded(offered: Specialization, shape: Shape, on_gpu: bool, timed: bool, case: Any) -> None:
    own = _counterpart(case, offered)
    if {str(it) for it in own.arguments} != {str(it) for it in offered.arguments}:
        case.missing(f"signature changed: the baseline takes ({', '.join(map(str, own.arguments))})")
    values = recorder.recording(own, shape, case.seed)
    if values is None:
        case.skip(f"no operation reaches the kernel: {offered.name}")
    else:
        _measure(case, own, values, None, on_gpu, timed)


def _gather(case: Any) -> None:
    crashes = recorder.crashes(case.seed)
    for operation, crash in crashes.items():
        case.note(f"on {case.variant}, {operation} {crash}")
    first = next((f"{operation} {crash}" for operation, crash in crashes.items()), "no operation crashes")
    nothing = ["no operation crashes", {}]
    case.measure(lambda: [first, crashes], expected=nothing, timed=False)


def _commonness(specialization: Specialization) -> int:
    """Most arrays have 64-bit indexes, 8-bit tags and doubles."""
    scores = {"float64": 2, "int64": 1}
    return sum(
        argument.dtype.name == "int8" if "tag" in argument.name else scores.get(argument.dtype.name, 0)
        for argument in specialization.arguments
    )


def _to_time(kernel: str) -> list[Specialization]:
    if selectors.is_set("specialization"):
        return _selected(kernel)
    offered = contracts.of("candidate").kernels.get(kernel) or _offered(kernel)
    return [max(offered.values(), key=_commonness)] if offered else []


def _to_record(kernels: list[str], recorded: bool) -> list[Specialization]:
    return [it for kernel in kernels for it in _to_time(kernel) if recorded or generators.misfit(it)]


def gathering(kernels: list[str], *, recorded: bool = False) -> Iterator[Case]:
    """The case that names any operation that crashes, if timings() of these kernels needs recordings."""
    if _to_record(kernels, recorded):
        yield "gathering_inputs", {"suite": suites.RECORDED}, _gather


def timings(
    kernels: list[str], shapes: list[Shape], *, on_gpu: bool, timed: bool, recorded: bool = False
) -> Iterator[Case]:
    """Each kernel's commonest specialization, or those selected, on large inputs.

    Inputs are recorded where none can be generated. With `recorded`, the others get a recording as well.
    """
    for offered in (it for kernel in kernels for it in _to_time(kernel) if not generators.misfit(it)):
        suite = suites.BY_KERNEL.get(offered.kernel, suites.GENERATED)
        errors: dict[str, str | None] = {"valid": None}
        if offered.kernel in suites.FAILURES:
            errors["failing"] = suites.FAILURES[offered.kernel]
        for shape in shapes:
            for kind, error in errors.items():
                axes = {"suite": suite, "shape": str(shape), "input": kind}
                yield offered.name, axes, partial(_time_generated, offered, shape, error, on_gpu, timed)

    for offered in _to_record(kernels, recorded):
        for shape in shapes:
            axes = {"suite": suites.RECORDED, "shape": str(shape), "input": "valid"}
            yield offered.name, axes, partial(_time_recorded, offered, shape, on_gpu, timed)
