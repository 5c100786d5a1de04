"""The kernels and operations that a pull request can affect, checked and timed."""

from __future__ import annotations

import os
import pickle
from functools import partial
from typing import Any, Callable, Iterator, NamedTuple

from akjobs import contracts, exchange, kernel_cases, operation_cases, selectors, side
from akjobs.operation_cases import Case
from akjobs.selection import diff, notes, placing
from akjobs.selection.change import Change
from akjobs.selection.plan import CHECKED, TIMED, Plan, Selection
from akjobs.selection.survey import Survey

KERNELS = "Kernels checked"
OPERATIONS = "Operations checked"

SHAPES = selectors.shapes()
SMALLEST = min(SHAPES, key=lambda it: it.size)
IS_TIMED = selectors.timed()
UNREACHED_BLOCKS = selectors.choice("unreached", ["incomplete", "pass"], "incomplete") == "incomplete"


class Chosen(NamedTuple):
    cpu: Selection
    cuda: Selection
    unreached: list[Change]
    notes: list[str]


def refuse_selectors() -> None:
    for name in ("suite", "family", "kernel", "specialization", "operation", "layout", "dtype"):
        if os.environ.get(name, "") not in ("", "*"):
            raise selectors.SettingError(
                f"the diff chooses the cases, so {name} has no effect: to choose them yourself, also pass "
                f"--set job=migrations, kernels or operations"
            )


def choose() -> Chosen:
    by_file = {edit.path: placing.changes(edit) for edit in diff.edits()}
    changes = [change for it in by_file.values() for change in it]
    survey = Survey(changes, SMALLEST)
    plan = Plan(changes, survey, side.NO_CUDA)
    idle_files = [path for path, it in by_file.items() if not it]
    return Chosen(
        plan.cpu, plan.cuda, plan.unreached, list(notes.of(plan, survey, idle_files, timed=IS_TIMED))
    )


def everything() -> Chosen:
    picks = {pick: TIMED for it in operation_cases.picks().values() for pick in it}
    cpu = Selection(set(contracts.of(side.NAME).kernels), picks)
    return Chosen(cpu, cpu if side.ON_GPU else Selection(set(), {}), [], [])


def load() -> Chosen:
    """The candidate, which is loaded first, chooses for every worker of the job."""
    refuse_selectors()
    contracts.of(side.NAME)
    own = exchange.folder() / f"{side.NAME}_is_installed"
    if not own.exists():
        for edit in diff.edits():
            diff.check_installed(edit)
        own.touch()
    saved = exchange.folder() / "chosen"
    if not saved.exists() and side.NAME != "candidate":
        return everything()  # `matrixctl debug` loads one variant, and names the case
    if not saved.exists():
        saved.write_bytes(pickle.dumps(tuple(choose())))
    return Chosen(*pickle.loads(saved.read_bytes()))


CHOSEN = load()


def run(group: str, name: str, function: Callable[[Any], None], case: Any) -> None:
    case.cover(group, name)
    function(case)


def cases_of(selection: Selection, *, on_gpu: bool) -> Iterator[Case]:
    device = {"device": "cuda"} if on_gpu else {}
    for name, axes, function in kernel_cases.gathering(sorted(selection.kernels)):
        yield name, {**device, **axes}, function
    for kernel in sorted(selection.kernels):
        checks = kernel_cases.checks([kernel], on_gpu=on_gpu)
        timings = kernel_cases.timings([kernel], SHAPES, on_gpu=on_gpu, timed=IS_TIMED)
        for name, axes, function in [*checks, *timings]:
            yield name, {**device, **axes}, partial(run, KERNELS, kernel, function)
    for pick, level in selection.picks.items():
        shapes = SHAPES if level == TIMED else [SMALLEST]
        timed = IS_TIMED and level != CHECKED
        for name, axes, function in operation_cases.cases([pick], shapes, on_gpu=on_gpu, timed=timed):
            yield name, {**device, **axes}, partial(run, OPERATIONS, pick.name, function)


def lack_evidence(change: Change, case: Any) -> None:
    """A case that only the candidate lacks is lost, which keeps the job from passing."""
    if side.NAME == "candidate":
        case.skip(f"changed and not checked: {change.why}")
    case.measure(lambda: change.what, timed=False)


def cases() -> Iterator[Case]:
    blocking = {it.what: it for it in CHOSEN.unreached if UNREACHED_BLOCKS and not it.is_new}
    for what, change in blocking.items():
        yield "unreached", {"change": what}, partial(lack_evidence, change)
    yield from cases_of(CHOSEN.cpu, on_gpu=False)
    yield from cases_of(CHOSEN.cuda, on_gpu=True)


def job_notes() -> list[str]:
    return CHOSEN.notes


def coverage() -> dict[str, list[str]]:
    return {KERNELS: list(contracts.of("candidate").kernels), OPERATIONS: list(operation_cases.picks())}
