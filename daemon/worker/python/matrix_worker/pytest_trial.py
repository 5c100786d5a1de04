"""One run of a test, in which its calls are made for matrix-run, or only for the test's own sake."""

from __future__ import annotations

import gc
import os
from typing import Any

from .case import Case
from .clock import Clock
from .pytest_fixture import BenchmarkFixture, FixtureAlreadyUsed, Subject, Timed

_STAGES = {
    "setup": "the test's set-up fails",
    "call": "the test fails",
    "teardown": "the test's teardown fails",
}


def _call(subject: Subject) -> tuple[Any, float]:
    if subject.reset:
        subject.reset()
    started_ns = Clock.wall_ns()
    result = subject.function()
    return result, (Clock.wall_ns() - started_ns) / 1e9


def describe(report: Any) -> str:
    """Why a test or a file failed, in a line."""
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        return f"{' '.join(crash.message.split())[:1500]} ({os.path.basename(crash.path)}:{crash.lineno})"
    lines = report.longreprtext.strip().splitlines()
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    return " ".join(marked[-1:] or lines).strip()[:1500]


def describe_skip(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        reason = report.wasxfail.replace("reason: ", "", 1)
        return f"it is expected to fail: {reason}" if reason else "it is expected to fail"
    reason = str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
    return reason.replace("Skipped: ", "", 1)


class Trial:
    """By itself, it makes the calls that the plugin would, or else `calls`."""

    def __init__(self, item: Any, calls: int | None = None) -> None:
        self.item = item
        self.subject: Subject | None = None
        self.fixtures: list[BenchmarkFixture] = []
        self.reports: list[Any] = []
        self.is_whole = False  # the test itself is the subject
        self._calls = calls

    def time(self, subject: Subject) -> Timed:
        if self.is_whole and self.subject:
            return self._rehearse(subject, 1)
        if self.subject:
            raise FixtureAlreadyUsed("a test may use its benchmark fixture only once")
        self.subject = subject
        mark = self.item.get_closest_marker("benchmark")
        options = mark.kwargs if mark else {}
        pauses_gc = gc.isenabled() and options.get("disable_gc", self.item.config.option.benchmark_disable_gc)
        if pauses_gc:
            gc.disable()
        try:
            return self._make_calls(subject)
        finally:
            if pauses_gc:
                gc.enable()

    def _make_calls(self, subject: Subject) -> Timed:
        return self._rehearse(subject, self._calls or subject.planned_calls)

    @staticmethod
    def _rehearse(subject: Subject, calls: int) -> Timed:
        seconds = []
        for _ in range(calls):
            result, took = _call(subject)
            seconds.append(took)
        subject.end()
        size = subject.iterations
        rounds = [sum(seconds[start : start + size]) / size for start in range(0, calls - size + 1, size)]
        return result, rounds[subject.warmup_rounds :] or seconds

    def failure(self) -> str | None:
        report = next((report for report in self.reports if report.failed), None)
        return report and f"{_STAGES.get(report.when, _STAGES['call'])}: {describe(report)}"

    def has_passed(self) -> bool:
        return all(report.passed for report in self.reports)

    def has_read_stats(self) -> bool:
        return any(fixture._stats for fixture in self.fixtures)


class MeasuredTrial(Trial):
    def __init__(self, item: Any, case: Case) -> None:
        super().__init__(item)
        self._case = case
        self.tally = case.tally
        self.is_complete = False  # no call raised an exception

    def _make_calls(self, subject: Subject) -> Timed:
        result = self._case.measure(subject.function, reset=subject.reset)
        seconds = self.tally.latest_ns / 1e9
        # A generator or the like has been run to its end, and the test wants one that has not.
        if self.tally.finishes_results or not self.tally.calls:
            result, took = _call(subject)
            seconds = seconds or took
            self.tally.calls += 1
        self.is_complete = True
        subject.end()
        return result, [seconds]
