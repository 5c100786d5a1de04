"""Chooses the cases for a list of changes, and says why."""

from __future__ import annotations

from typing import Iterable, NamedTuple

from .. import contracts, operation_cases
from ..operation_cases import Pick
from .change import Change, Scope
from .survey import Survey

# How much is done with a pick.
CHECKED, TIMED_SMALL, TIMED = range(3)
CLOSEST = 3  # the operations that are timed at every shape, for each change


class Selection(NamedTuple):
    """For one device."""

    kernels: set[str]
    picks: dict[Pick, int]

    def add(self, picks: Iterable[Pick], level: int) -> None:
        for pick in picks:
            self.picks[pick] = max(level, self.picks.get(pick, CHECKED))


class Choice(NamedTuple):
    change: Change
    kernels: list[str]
    operations: list[str]
    closest: list[str]


class Plan:
    def __init__(self, changes: list[Change], survey: Survey, no_cuda: str) -> None:
        """`no_cuda` says why CUDA cases cannot run, if they cannot."""
        self._survey, self._no_cuda = survey, no_cuda
        self._picks = operation_cases.picks()
        self._kernels = set(contracts.of("candidate").kernels)
        self.cpu, self.cuda = Selection(set(), {}), Selection(set(), {})
        self.choices: list[Choice] = []
        self.widened: list[Change] = []
        self.unreached: list[Change] = []
        self.removed = sorted({kernel for it in changes for kernel in it.kernels} - self._kernels)
        for change in changes:
            self._place(self._as_surveyed(change))
            if change.also_on_cuda and not no_cuda:
                self._place(change._replace(on_cuda=True))
        self.cpu.add((pick for name in survey.unseen for pick in self._picks[name]), CHECKED)
        self.is_idle = not any((*self.cpu, *self.cuda))
        if self.is_idle:
            self.cpu.add((picks[0] for picks in self._picks.values()), CHECKED)

    def _as_surveyed(self, change: Change) -> Change:
        """Its scope, now that it is known when its code runs."""
        survey = self._survey
        if change.on_cuda and self._no_cuda:
            return change._replace(scope=Scope.UNTESTED, why=self._no_cuda)
        if change.module and change.module not in survey.imported:
            return change._replace(scope=Scope.UNTESTED, why="no case imports it")
        if not change.code:
            return change
        if survey.on_import.shows(change):
            return change._replace(scope=Scope.OPERATIONS, why="it runs on import")
        if not any(use.touches(change) for use in survey.first.values()):
            return change._replace(scope=Scope.UNTESTED, why="no case runs it")
        runs_warm = any(use.touches(change) for use in survey.warm.values())
        if not runs_warm and any(survey.first[pick].shows(change) for pick in survey.warm):
            return change._replace(scope=Scope.OPERATIONS, why="it runs once, and its result is kept")
        return change

    def _place(self, change: Change) -> None:
        selection = self.cuda if change.on_cuda else self.cpu
        if change.doubt and change.scope is not Scope.UNTESTED:
            self.unreached.append(change._replace(why=change.doubt))
        if change.scope is Scope.UNTESTED:
            self.unreached.append(change)
        elif change.scope is Scope.NAMED:
            self._choose(change, selection)
        else:
            self._widen(change, selection)

    def _widen(self, change: Change, selection: Selection) -> None:
        self.widened.append(change)
        if change.scope is Scope.EVERYTHING:
            selection.kernels.update(self._kernels)
        for picks in self._picks.values():
            selection.add(picks, CHECKED)
            selection.add([next((it for it in picks if it in self._survey.warm), picks[0])], TIMED)
        if not change.on_cuda and not self._no_cuda:
            self.cuda.add((picks[0] for picks in self._picks.values()), CHECKED)

    def _closest(self, change: Change) -> list[Pick]:
        """A pick for each operation whose timed call runs the change: first, most of it and least else."""
        best: dict[str, Pick] = {}
        warm = self._survey.warm
        for pick, use in warm.items():
            if use.shows(change) > (warm[best[pick.name]].shows(change) if pick.name in best else 0):
                best[pick.name] = pick
        return sorted(best.values(), key=lambda it: (-warm[it].shows(change), warm[it].work))

    def _choose(self, change: Change, selection: Selection) -> None:
        survey = self._survey
        affected = [pick for pick, use in survey.first.items() if use.touches(change)]
        closest = self._closest(change)
        kernels = sorted(change.kernels & self._kernels)
        selection.kernels.update(kernels)
        selection.add(affected, CHECKED)
        selection.add(closest[:CLOSEST], TIMED)
        if change.code:
            selection.add(closest, TIMED_SMALL)
            if not self._no_cuda:
                self.cuda.add(closest[:CLOSEST], TIMED_SMALL)
        # The picks that Awkward refuses show nothing, since they are skipped.
        if change.code and not any(survey.first[pick].shows(change) for pick in survey.warm):
            self.unreached.append(change._replace(why="no case runs the lines that changed"))
        elif kernels or affected:
            operations = list(dict.fromkeys(it.name for it in affected))
            self.choices.append(Choice(change, kernels, operations, [it.name for it in closest[:CLOSEST]]))
