"""Runs the test of a case, in whatever order matrix-run asks for them, and judges how it ended.

pytest tears fixtures down at the end of a test, by what the next one needs. Here the next is not known by
then, so fixtures of wider scope stay until it is.
"""

from __future__ import annotations

import copy
import functools
import inspect
import sys
from typing import Any, Iterator

import pytest

from . import seeds
from .call import describe_exception
from .case import Case, Skip
from .pytest_fixture import BenchmarkFixture, Subject, Timed
from .pytest_hooks import Wrapping, fixture, innermost, outermost
from .pytest_trial import MeasuredTrial, Trial, describe_skip
from .serve import Surroundings

_FIXTURES = frozenset(["benchmark", "codspeed_benchmark"])
_LONGEST_NOTE = 200


def has_fixture(item: Any) -> bool:
    return not _FIXTURES.isdisjoint(getattr(item, "fixturenames", ()))


def is_benchmark(item: Any) -> bool:
    return has_fixture(item) or any(mark.name in _FIXTURES for mark in item.iter_markers())


def _is_plain(item: Any) -> bool:
    """Whether to run the test is only to call its function."""
    return type(item).runtest is pytest.Function.runtest and not inspect.iscoroutinefunction(item.obj)


class Runner:
    def __init__(self, *, compares: bool) -> None:
        self._compares = compares
        self._trial = Trial(None)
        self._previous: Any = None
        self._surroundings: Surroundings | None = None  # as the fixtures of wider scope want them

    def _time(self, subject: Subject) -> Timed:
        """Fixtures hold this and not their trial, so that no cycle keeps the test's data after it."""
        return self._trial.time(subject)

    def _offer(self, request: Any, *, is_codspeeds: bool) -> Iterator[BenchmarkFixture]:
        offered = BenchmarkFixture(request.node, self._time, is_codspeeds=is_codspeeds)
        self._trial.fixtures.append(offered)
        with offered._weavings:
            yield offered

    @fixture
    def benchmark(self, request: Any) -> Iterator[BenchmarkFixture]:
        yield from self._offer(request, is_codspeeds=False)

    @fixture
    def codspeed_benchmark(self, request: Any) -> Iterator[BenchmarkFixture]:
        yield from self._offer(request, is_codspeeds=True)

    @fixture
    def benchmark_weave(self, benchmark: BenchmarkFixture) -> Any:
        return benchmark.weave

    @outermost
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapping:
        """What a fixture of wider scope makes must not depend on which test came first."""
        if fixturedef.scope == "function":
            yield
            return
        with seeds.seeded(f"{fixturedef.argname} {request.param_index}"):
            yield
        self._surroundings = Surroundings()

    @innermost
    def pytest_runtest_call(self, item: Any) -> Wrapping:
        """Times the whole of a test that has only the mark."""
        if has_fixture(item):
            yield
            return
        name = "obj" if _is_plain(item) else "runtest"
        test, trial = getattr(item, name), self._trial
        trial.is_whole = True

        @functools.wraps(test)
        def timed(**fixtures: Any) -> None:
            trial.time(Subject(test, (), fixtures))

        setattr(item, name, timed)
        yield
        setattr(item, name, test)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._trial.reports.append(report)

    def leave_for(self, following: Any) -> None:
        """Tears down the fixtures that the following test does not share, or with None, all."""
        if self._surroundings:
            self._surroundings.restore()
        if self._previous is None:
            return
        state = self._previous.session._setupstate
        try:
            if pytest.__version__.startswith("6."):
                state.teardown_exact(self._previous, following)
            else:
                state.teardown_exact(following)
        except (Exception, pytest.fail.Exception) as error:
            cause = " ".join(describe_exception(error).split())[:1500]
            raise Skip(
                "error", f"a fixture of {self._previous.nodeid} fails in its teardown: {cause}"
            ) from None
        finally:
            self._surroundings = Surroundings()

    def _play(self, trial: Trial) -> Trial:
        item = trial.item
        self.leave_for(item)
        self._trial, self._previous = trial, item
        try:
            with seeds.seeded(item.nodeid):
                # A copy has the same parents, and is another test.
                item.ihook.pytest_runtest_protocol(item=item, nextitem=copy.copy(item))
        finally:
            self._trial = Trial(None)
        return trial

    def _is_our_doing(self, trial: MeasuredTrial) -> bool:
        """Whether a test failed only because its calls were not those that the plugin would have made."""
        if not trial.subject or not trial.is_complete:
            return False
        if trial.tally.has_swapped_inputs:
            return True
        if trial.has_read_stats():
            return self._play(Trial(trial.item)).has_passed()
        if not trial.subject.is_pedantic or trial.tally.calls == trial.subject.planned_calls:
            return False
        # The second run tells a test that counts its calls from one that fails now and then.
        passes = self._play(Trial(trial.item)).has_passed()
        return passes and not self._play(Trial(trial.item, trial.tally.calls)).has_passed()

    def _judge(self, trial: MeasuredTrial, case: Case) -> None:
        failure = trial.failure()
        if failure and not self._is_our_doing(trial):
            print(*(report.longreprtext for report in trial.reports if report.failed), file=sys.stderr)
            if case._gpu:
                case._gpu.fence()  # after a sticky error, this ends the process
            is_repeat = trial.tally.calls and not trial.is_complete
            raise Skip("error", failure + (", once its call is repeated" if is_repeat else ""))
        # A subtest may be skipped, or expected to fail, and the test go on.
        skipped = [report for report in trial.reports if report.skipped and not hasattr(report, "context")]
        if skipped:
            case.skip(describe_skip(skipped[0]))
        if not trial.subject:
            case.skip("the test never calls its benchmark fixture")
        if not trial.is_complete:
            case.skip("the call raises an exception, which the test expects")

    def run(self, item: Any, following: Any, case: Case) -> None:
        """Cases are verified in their order, so `following` is then the next, as it is to pytest."""
        case.is_in_suite = True
        case.compares_result = self._compares
        trial = MeasuredTrial(item, case)
        self._play(trial)
        self._judge(trial, case)
        if not case.verifying:
            return
        self.leave_for(following)
        if trial.is_whole and self._compares and "empty" in case._remarks:
            case._remark("empty", "a marked test has no result, so only its assertions check it")
        # Figures that were worked out from one cold call would mislead.
        for offered in trial.fixtures:
            if offered.extra_info and not trial.has_read_stats():
                facts = ", ".join(f"{name}={value}" for name, value in offered.extra_info.items())
                case.note(f"extra_info: {facts}"[:_LONGEST_NOTE])
