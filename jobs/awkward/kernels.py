"""Every specialization of the chosen kernels, checked on small inputs."""

from __future__ import annotations

from typing import Iterator

from akjobs import contracts, kernel_cases, selectors, side

OWN, CANDIDATE = contracts.of(side.NAME), contracts.of("candidate")
KERNELS = selectors.select_kernels({**CANDIDATE.kernels, **OWN.kernels})
print(f"{side.NAME}_contracts: {OWN.folder}, SHA-256 {OWN.digest}")


def cases() -> Iterator[kernel_cases.Case]:
    return kernel_cases.checks(KERNELS, on_gpu=side.ON_GPU)


def coverage() -> dict[str, list[str]]:
    return {kernel_cases.CHECKED: [kernel for kernel in KERNELS if kernel in OWN.kernels]}
