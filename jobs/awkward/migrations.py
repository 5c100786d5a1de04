"""Kernels on large inputs, checked and timed: the migration suites, and the suite `recorded` for the rest."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Iterator

from akjobs import calls, contracts, inputs, recorder, selectors, side
from akjobs.selectors import Shape
from akjobs.suites import MIGRATIONS, Migration

OWN, CANDIDATE = contracts.of(side.NAME), contracts.of("candidate")
RECORDED = "recorded"
SUITES = selectors.select("suite", [*(migration.suite for migration in MIGRATIONS), RECORDED])
CHOSEN = [migration for migration in MIGRATIONS if migration.suite in SUITES]
KERNELS = selectors.select_kernels(
    [*(migration.kernel for migration in CHOSEN), *(CANDIDATE.kernels if RECORDED in SUITES else [])]
)
WITH_INPUTS = "Kernels with large inputs"
TIMED = selectors.timed()


def measure(case: Any, kernel: str, values: inputs.Inputs, error: str | None) -> None:
    if kernel not in OWN.kernels:
        case.missing(f"no such kernel: {kernel}")
    complaints = {it: inputs.disagreement(it, values) for it in OWN.kernels[kernel].values()}
    nearest = min(complaints, key=lambda it: len(complaints[it]))
    if complaints[nearest]:
        case.missing(f"signature changed: {case.variant} {complaints[nearest]}")
    case.cover(WITH_INPUTS, kernel)
    # Threads go on past a bad element where a loop stops. Comparing what a failed call leaves would fail
    # every RawKernel, and a baseline that fails is not timed. kernels.yaml does compare it.
    partial_writes = not side.JOB_USES_GPU
    calls.measure(
        case, nearest, values, calls.Expectation(error, {}), timed=TIMED, partial_writes=partial_writes
    )


def migrate(migration: Migration, shape: Shape, error: str | None, case: Any) -> None:
    measure(case, migration.kernel, migration.inputs(shape, case.seed, failing=bool(error)), error)


def replay(kernel: str, shape: Shape, case: Any) -> None:
    values = recorder.recording(kernel, shape, case.seed)
    if values is None:
        case.skip(f"no operation reaches the kernel: {kernel}")
    else:
        measure(case, kernel, values, None)


def cases() -> Iterator[tuple[str, dict[str, Any], Callable[[Any], None]]]:
    shapes = selectors.shapes()
    for migration in (migration for migration in CHOSEN if migration.kernel in KERNELS):
        errors = {"valid": None, **({"failing": migration.fault.message} if migration.fault else {})}
        for shape in shapes:
            for kind, error in errors.items():
                axes = {"suite": migration.suite, "shape": str(shape), "input": kind}
                yield migration.kernel, axes, partial(migrate, migration, shape, error)
    for kernel in KERNELS if RECORDED in SUITES else []:
        for shape in shapes:
            axes = {"suite": RECORDED, "shape": str(shape), "input": "valid"}
            yield kernel, axes, partial(replay, kernel, shape)


def coverage() -> dict[str, list[str]]:
    return {WITH_INPUTS: [kernel for kernel in KERNELS if kernel in OWN.kernels]}
