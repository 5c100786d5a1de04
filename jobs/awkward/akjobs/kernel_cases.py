"""The cases that check and time kernels, for any job that has chosen some."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, Callable, Dict, Iterator, Tuple

from . import bounds, calls, contracts, cpu, inputs, recorder, side
from .contracts import Fixture, Specialization
from .selectors import Shape
from .suites import MIGRATIONS, Migration

Case = Tuple[str, Dict[str, Any], Callable[[Any], None]]

# Groups for coverage(), each of kernels' names.
CHECKED = "Kernels with inputs"
TIMED = "Kernels with large inputs"


def fixtures_of(offered: Specialization) -> list[Fixture]:
    owner = (
        contracts.of("candidate")
        if contracts.of("candidate").find(offered.kernel, offered.name)
        else contracts.of(side.NAME)
    )
    return owner.fixtures.get(offered.kernel, [])


def own_fixture(kernel: str, number: int, fixture: Fixture) -> Fixture:
    """A side answers to its own expected values, where its contracts have a fixture with these inputs."""
    own = contracts.of(side.NAME).fixtures.get(kernel, [])
    return next(
        (entry for entry in own[number : number + 1] + own if entry["inputs"] == fixture["inputs"]), fixture
    )


@lru_cache(maxsize=1)
def overruns(own: Specialization, offered: Specialization) -> dict[int, str]:
    """All of a specialization's fixtures are tried at once, since each try costs a fork."""
    fitting = {}
    for number, fixture in enumerate(fixtures_of(offered)):
        with suppress(inputs.MisfitError, KeyError):
            fitting[number] = inputs.from_fixture(offered, fixture)
    return bounds.overruns(own, fitting) if cpu.has(own) else {}


def check(offered: Specialization, number: int, on_gpu: bool, case: Any) -> None:
    case.cover(CHECKED, offered.kernel)
    fixture = fixtures_of(offered)[number]
    try:
        values = inputs.from_fixture(offered, fixture)
        fixture = own_fixture(offered.kernel, number, fixture)
        expected = inputs.expected_of(offered, fixture)
    except inputs.MisfitError as misfit:
        case.skip(f"fixture does not fit the type: {misfit}")
    except KeyError as absent:
        case.skip(f"fixture is incomplete: it lacks {absent}")

    own = contracts.of(side.NAME).find(offered.kernel, offered.name)
    if own is None:
        case.missing(f"new specialization: {offered.name}")
        return
    if disagreement := inputs.disagreement(own, values):
        case.missing(f"signature changed: the baseline {disagreement}")
    if list(map(str, own.arguments)) != list(map(str, offered.arguments)):
        case.note(f"signature changed, and bound by name: it was ({', '.join(map(str, own.arguments))})")

    overrun = overruns(own, offered).get(number)
    if overrun and (on_gpu or not side.IS_JUDGED):
        case.skip(f"undersized fixture: the kernel goes past the end of {overrun}")
    if overrun:
        case.note(f"{case.variant} goes past the end of {overrun}")
    error = fixture.get("message", "") if fixture["error"] else None
    calls.measure(
        case, own, values, calls.Expectation(error, expected), on_gpu=on_gpu, timed=False, overrun=overrun
    )


def lack_fixtures(kernel: str, case: Any) -> None:
    case.skip(f"kernel has no fixtures: {kernel}")


def checks(kernels: list[str], *, on_gpu: bool) -> Iterator[Case]:
    for kernel in kernels:
        for name, offered in {
            **contracts.of(side.NAME).kernels.get(kernel, {}),
            **contracts.of("candidate").kernels.get(kernel, {}),
        }.items():
            if not fixtures_of(offered):
                yield name, {}, partial(lack_fixtures, kernel)
            for number in range(len(fixtures_of(offered))):
                yield name, {"fixture": number}, partial(check, offered, number, on_gpu)


def measure(
    case: Any, kernel: str, values: inputs.Inputs, error: str | None, on_gpu: bool, timed: bool
) -> None:
    if kernel not in contracts.of(side.NAME).kernels:
        case.missing(f"no such kernel: {kernel}")
    complaints = {
        it: inputs.disagreement(it, values) for it in contracts.of(side.NAME).kernels[kernel].values()
    }
    nearest = min(complaints, key=lambda it: len(complaints[it]))
    if complaints[nearest]:
        case.missing(f"signature changed: {case.variant} {complaints[nearest]}")
    case.cover(TIMED, kernel)
    # Threads go on past a bad element where a loop stops. Comparing what a failed call leaves would fail
    # every RawKernel, and a baseline that fails is not timed. kernels.yaml does compare it.
    partial_writes = not side.JOB_USES_GPU
    calls.measure(
        case,
        nearest,
        values,
        calls.Expectation(error, {}),
        on_gpu=on_gpu,
        timed=timed,
        partial_writes=partial_writes,
    )


def migrate(
    migration: Migration, shape: Shape, error: str | None, on_gpu: bool, timed: bool, case: Any
) -> None:
    values = migration.inputs(shape, case.seed, failing=bool(error))
    measure(case, migration.kernel, values, error, on_gpu, timed)


def replay(kernel: str, shape: Shape, on_gpu: bool, timed: bool, case: Any) -> None:
    values = recorder.recording(kernel, shape, case.seed)
    if values is None:
        case.skip(f"no operation reaches the kernel: {kernel}")
    else:
        measure(case, kernel, values, None, on_gpu, timed)


def timings(kernels: list[str], shapes: list[Shape], *, on_gpu: bool, timed: bool) -> Iterator[Case]:
    for migration in (migration for migration in MIGRATIONS if migration.kernel in kernels):
        errors = {"valid": None, **({"failing": migration.fault.message} if migration.fault else {})}
        for shape in shapes:
            for kind, error in errors.items():
                axes = {"suite": migration.suite, "shape": str(shape), "input": kind}
                yield migration.kernel, axes, partial(migrate, migration, shape, error, on_gpu, timed)
    for kernel in kernels:
        for shape in shapes:
            axes = {"suite": "recorded", "shape": str(shape), "input": "valid"}
            yield kernel, axes, partial(replay, kernel, shape, on_gpu, timed)
