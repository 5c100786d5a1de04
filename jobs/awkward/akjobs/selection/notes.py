"""What the report says of a plan: what was chosen and why, and what was left out."""

from __future__ import annotations

from typing import Iterator, Sequence

from .. import contracts, operation_cases
from .change import Change
from .plan import CHECKED, Choice, Plan, Selection
from .survey import Survey

_MOST_NAMES = 6
_MOST_CHOICES = 60


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def _total(selection: Selection, device: str, timed: bool) -> str:
    kernels, operations = len(contracts.of("candidate").kernels), len(operation_cases.picks())
    checked = {it.name for it in selection.picks}
    with_times = {it.name for it, level in selection.picks.items() if level != CHECKED and timed}
    return (
        f"Chosen on {device}: {len(selection.kernels)} of {kernels} kernels, and {len(checked)} of "
        f"{operations} operations ({len(with_times)} timed). Coverage names those that are left out."
    )


def _by_reason(changes: list[Change]) -> Iterator[tuple[Change, str]]:
    groups: dict[tuple[object, ...], list[Change]] = {}
    for it in changes:
        groups.setdefault((it.scope, it.why, it.on_cuda), []).append(it)
    for group in groups.values():
        yield group[0], _some(list(dict.fromkeys(it.what for it in group)))


def _choice(choice: Choice, timed: bool) -> str:
    parts = [_some(choice.kernels)] if choice.kernels else []
    if choice.operations:
        verb = "reach" if len(choice.operations) > 1 else "reaches"
        closest = f" (timed at every shape: {', '.join(choice.closest)})" if choice.closest and timed else ""
        parts.append(f"{_count(len(choice.operations), 'operation')} that {verb} it{closest}")
    else:
        parts.append("no operation, since none reaches it")
    return f"For {choice.change.what}{' on CUDA' * choice.change.on_cuda}: {', and '.join(parts)}."


def of(plan: Plan, survey: Survey, idle_files: list[str], *, timed: bool) -> Iterator[str]:
    for change, names in _by_reason([it for it in plan.unreached if it.is_new]):
        yield f"New and not checked, since {change.why}: {names}."
    for change, names in _by_reason([it for it in plan.unreached if not it.is_new]):
        yield f"Changed and not checked, since {change.why}: {names}."
    if plan.is_idle:
        yield "No case can show a change here, so each operation is checked once, and nothing is timed."
    else:
        yield from (
            _total(it, device, timed)
            for it, device in [(plan.cpu, "the CPU"), (plan.cuda, "CUDA")]
            if any(it)
        )
    for change, names in _by_reason(plan.widened):
        yield f"Widened to {change.scope.value}{' on CUDA' * change.on_cuda} for {names}, since {change.why}."
    if survey.crashed:
        yield (
            f"The candidate crashed or hung in {_some(survey.crashed)}, so "
            f"{_count(len(survey.unseen), 'operation')} could not be followed. Those are checked."
        )
    yield from (_choice(it, timed) for it in plan.choices[:_MOST_CHOICES])
    if plan.choices[_MOST_CHOICES:]:
        yield f"Cases were also chosen for {_some([it.change.what for it in plan.choices[_MOST_CHOICES:]])}."
    if plan.removed:
        yield f"Left out, as kernels that the candidate no longer has: {_some(plan.removed)}."
    if idle_files:
        yield f"Left out, as having no effect on what runs: {_some(idle_files)}."
