"""Every specialization of every kernel, on every fixture of Awkward's contracts.

Both sides get the candidate's fixtures, so that they see the same inputs, and each binds them by name to its
own signature. A specialization that only the baseline has keeps the baseline's fixtures.
"""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, Callable, Iterator

from akjobs import bounds, calls, contracts, cpu, inputs, selectors, side
from akjobs.contracts import Fixture, Specialization

OWN, CANDIDATE = contracts.of(side.NAME), contracts.of("candidate")
KERNELS = selectors.select_kernels({**CANDIDATE.kernels, **OWN.kernels})
WITH_FIXTURES = "Kernels with fixtures"
print(f"{side.NAME}_contracts: {OWN.folder}, SHA-256 {OWN.digest}")


def fixtures_of(offered: Specialization) -> list[Fixture]:
    owner = CANDIDATE if CANDIDATE.find(offered.kernel, offered.name) else OWN
    return owner.fixtures.get(offered.kernel, [])


def own_fixture(kernel: str, number: int, fixture: Fixture) -> Fixture:
    """A side answers to its own expected values, where its contracts have a fixture with these inputs."""
    own = OWN.fixtures.get(kernel, [])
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


def check(offered: Specialization, number: int, case: Any) -> None:
    case.cover(WITH_FIXTURES, offered.kernel)
    fixture = fixtures_of(offered)[number]
    try:
        values = inputs.from_fixture(offered, fixture)
        fixture = own_fixture(offered.kernel, number, fixture)
        expected = inputs.expected_of(offered, fixture)
    except inputs.MisfitError as misfit:
        case.skip(f"fixture does not fit the type: {misfit}")
    except KeyError as absent:
        case.skip(f"fixture is incomplete: it lacks {absent}")

    own = OWN.find(offered.kernel, offered.name)
    if own is None:
        case.missing(f"new specialization: {offered.name}")
        return
    if disagreement := inputs.disagreement(own, values):
        case.missing(f"signature changed: the baseline {disagreement}")
    if list(map(str, own.arguments)) != list(map(str, offered.arguments)):
        case.note(f"signature changed, and bound by name: it was ({', '.join(map(str, own.arguments))})")

    overrun = overruns(own, offered).get(number)
    if overrun and (side.ON_GPU or not side.IS_JUDGED):
        case.skip(f"undersized fixture: the kernel goes past the end of {overrun}")
    if overrun:
        case.note(f"{case.variant} goes past the end of {overrun}")
    error = fixture.get("message", "") if fixture["error"] else None
    calls.measure(case, own, values, calls.Expectation(error, expected), timed=False, overrun=overrun)


def lack_fixtures(kernel: str, case: Any) -> None:
    case.skip(f"kernel has no fixtures: {kernel}")


def cases() -> Iterator[tuple[str, dict[str, Any], Callable[[Any], None]]]:
    for kernel in KERNELS:
        for name, offered in {**OWN.kernels.get(kernel, {}), **CANDIDATE.kernels.get(kernel, {})}.items():
            if not fixtures_of(offered):
                yield name, {}, partial(lack_fixtures, kernel)
            for number in range(len(fixtures_of(offered))):
                yield name, {"fixture": number}, partial(check, offered, number)


def coverage() -> dict[str, list[str]]:
    return {WITH_FIXTURES: [kernel for kernel in KERNELS if kernel in OWN.kernels]}
