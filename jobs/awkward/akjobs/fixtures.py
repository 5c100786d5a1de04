"""The case that checks one specialization on one of the fixtures in Awkward's contracts."""

from __future__ import annotations

from typing import Any

from . import bounds, calls, contracts, cpu, inputs, side
from .contracts import Fixture, Specialization


def of(offered: Specialization) -> list[Fixture]:
    """The candidate's fixtures, unless it lacks the specialization."""
    owner = "candidate" if contracts.of("candidate").find(offered) else side.NAME
    return contracts.of(owner).fixtures.get(offered.kernel, [])


def _own_fixture(kernel: str, number: int, fixture: Fixture) -> Fixture:
    """A side answers to its own expected values, where its contracts have a fixture with these inputs."""
    own = contracts.of(side.NAME).fixtures.get(kernel, [])
    return next(
        (entry for entry in own[number : number + 1] + own if entry["inputs"] == fixture["inputs"]), fixture
    )


def check(case: Any, offered: Specialization, number: int, on_gpu: bool) -> None:
    fixture = of(offered)[number]
    try:
        values = inputs.from_fixture(offered, fixture)
        fixture = _own_fixture(offered.kernel, number, fixture)
        expected = inputs.expected_of(offered, fixture)
    except inputs.MisfitError as misfit:
        case.skip(f"fixture does not fit the type: {misfit}")
    except KeyError as absent:
        case.skip(f"fixture is incomplete: it lacks {absent}")

    own = contracts.of(side.NAME).find(offered)
    if own is None:
        case.missing(f"new specialization: {offered.name}")
        return
    if disagreement := inputs.disagreement(own, values):
        case.missing(f"signature changed: the baseline {disagreement}")
    if list(map(str, own.arguments)) != list(map(str, offered.arguments)):
        case.note(f"signature changed, and bound by name: it was ({', '.join(map(str, own.arguments))})")

    overrun = bounds.overrun(own, values) if cpu.has(own) else None
    if overrun and (on_gpu or not side.IS_JUDGED):
        case.skip(f"undersized fixture: the kernel goes past the end of {overrun}")
    if overrun:
        case.note(f"{case.variant} goes past the end of {overrun}")
    error = fixture.get("message", "") if fixture["error"] else None
    calls.measure(
        case, own, values, calls.Expectation(error, expected), on_gpu=on_gpu, timed=False, overrun=overrun
    )
