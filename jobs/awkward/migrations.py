"""Kernels on large inputs, checked and timed."""

from __future__ import annotations

from typing import Iterator

from akjobs import contracts, kernel_cases, selectors, side, suites

OWN, CANDIDATE = contracts.of(side.NAME), contracts.of("candidate")
SUITES = selectors.select("suite", suites.NAMES)
KERNELS = selectors.select_kernels(
    kernel
    for kernel in CANDIDATE.kernels
    if suites.RECORDED in SUITES or suites.BY_KERNEL.get(kernel, suites.GENERATED) in SUITES
)


def cases() -> Iterator[kernel_cases.Case]:
    recorded = selectors.is_named("suite", suites.RECORDED)
    shapes, timed = selectors.shapes(), selectors.timed()
    found = [
        *kernel_cases.gathering(KERNELS, recorded=recorded),
        *kernel_cases.timings(KERNELS, shapes, on_gpu=side.ON_GPU, timed=timed, recorded=recorded),
    ]
    return (case for case in found if case[1]["suite"] in SUITES)


def coverage() -> dict[str, list[str]]:
    return {kernel_cases.TIMED: [kernel for kernel in KERNELS if kernel in OWN.kernels]}
