"""Kernels on large inputs, checked and timed: the migration suites, and the suite `recorded` for the rest."""

from __future__ import annotations

from typing import Iterator

from akjobs import contracts, kernel_cases, selectors, side
from akjobs.suites import MIGRATIONS

OWN, CANDIDATE = contracts.of(side.NAME), contracts.of("candidate")
RECORDED = "recorded"
SUITES = selectors.select("suite", [*(migration.suite for migration in MIGRATIONS), RECORDED])
CHOSEN = [migration for migration in MIGRATIONS if migration.suite in SUITES]
KERNELS = selectors.select_kernels(
    [*(migration.kernel for migration in CHOSEN), *(CANDIDATE.kernels if RECORDED in SUITES else [])]
)


def cases() -> Iterator[kernel_cases.Case]:
    found = kernel_cases.timings(KERNELS, selectors.shapes(), on_gpu=side.ON_GPU, timed=selectors.timed())
    return (case for case in found if case[1]["suite"] in SUITES)


def coverage() -> dict[str, list[str]]:
    return {kernel_cases.TIMED: [kernel for kernel in KERNELS if kernel in OWN.kernels]}
