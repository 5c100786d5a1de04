"""Takes one case of an asv benchmark through its set-up, its calls and its teardown."""

from __future__ import annotations

import functools
import os
from contextlib import suppress

from . import seeds
from .asv_benchmark import Benchmark
from .asv_folder import Folder
from .call import Action, describe_exception
from .case import Case
from .clock import Clock

# A call this long, after a set-up that is much shorter, is not worth more calls to spare that set-up.
_DEAR_CALL_NS = 250_000_000
# Most that a probe makes of set-ups and calls, each of which may take the benchmark's whole timeout.
_PROBE_STEPS = 8


class _Fixture:
    """A benchmark's `setup` and `teardown` functions, with their arguments."""

    def __init__(self, benchmark: Benchmark, arguments: tuple[object, ...]) -> None:
        self._name, self._arguments = benchmark.name, arguments
        self._setups, self._teardowns = benchmark.hooks("setup")[::-1], benchmark.hooks("teardown")
        self._is_used = False
        self.exists = bool(self._setups or self._teardowns)
        self.setup_ns = 0

    def set_up(self) -> None:
        started = Clock.wall_ns()
        with seeds.seeded(self._name):
            for setup in self._setups:
                setup(*self._arguments)
        self.setup_ns = Clock.wall_ns() - started

    def tear_down(self) -> None:
        for teardown in self._teardowns:
            teardown(*self._arguments)

    def renew(self) -> None:
        """Ahead of each call. The first finds it set up already."""
        if self._is_used:
            self.tear_down()
            self.set_up()
        self._is_used = True


def _why_set_up_again(
    case: Case, benchmark: Benchmark, fixture: _Fixture, call: Action, call_ns: int
) -> str | None:
    """Why one set-up cannot serve many calls, or "" if that is not worth telling. None if it can."""
    if case.device == "gpu" or call_ns > max(_DEAR_CALL_NS, 2 * fixture.setup_ns):
        return ""
    from .asv_repeats import find_difference

    case._limit(case.timeout_s and _PROBE_STEPS * case.timeout_s)
    return find_difference(benchmark, call, fixture.renew, call_ns)


def _time(
    case: Case, benchmark: Benchmark, fixture: _Fixture, call: Action, key: str, folder: Folder
) -> None:
    is_single = int(benchmark.get("number", 0)) == 1
    renews = fixture.exists and (is_single or case.verifying or not folder.can_repeat(key))
    started = Clock.wall_ns()
    case.measure(call, reset=fixture.renew if renews else None)
    if case.verifying and benchmark.get("timer"):
        case.note("its timer is not used: the verdict is on wall time, and cpu_ns has the CPU time")
    if not (case.verifying and fixture.exists) or is_single or folder.was_probed(key):
        return
    why = _why_set_up_again(case, benchmark, fixture, call, Clock.wall_ns() - started)
    folder.add_probe(key, can_repeat=why is None)
    if why:
        case.note(f"setup runs before each call, since {why}")


def _is_skip(error: BaseException) -> bool:
    """By name, since the class is asv_runner's where that is installed."""
    return any(kind.__name__ == "SkipNotImplemented" for kind in type(error).__mro__)


def _run(case: Case, benchmark: Benchmark, arguments: tuple[object, ...], key: str, folder: Folder) -> None:
    fixture = _Fixture(benchmark, arguments)
    call = functools.partial(benchmark.function, *arguments) if arguments else benchmark.function
    case._limit(case.timeout_s)
    try:
        try:
            fixture.set_up()
        except NotImplementedError as error:
            case.skip(f"setup raises {describe_exception(error)}")
        if benchmark.kind == "time" and not benchmark.is_called_once():
            _time(case, benchmark, fixture, call, key, folder)
        else:
            from .asv_tracked import track

            track(case, benchmark, call, fixture.renew)
    except BaseException as error:
        with suppress(Exception):  # it may miss what a set-up that ended early did not make
            fixture.tear_down()
        if _is_skip(error):
            case.skip(f"the benchmark raises {describe_exception(error)}")
        raise
    fixture.tear_down()


def serve(case: Case, benchmark: Benchmark, params: tuple[object, ...], key: str, folder: Folder) -> None:
    """`key` names the case among the job's."""
    case.is_in_suite = True
    timeout = benchmark.get("timeout")  # which may be a function that the module has imported
    case.timeout_s = timeout if isinstance(timeout, (int, float)) else None
    if benchmark.is_skipped:
        case.skip("it is marked skip_benchmark")
    if params in benchmark.get("skip_params", ()):
        case.skip("its values are among its skip_params")
    if benchmark.get("setup_cache") is None:
        with folder.scratch() as path:
            os.chdir(path)
            _run(case, benchmark, params, key, folder)
    else:
        from . import asv_cache

        cache = asv_cache.enter(case, benchmark, folder)
        _run(case, benchmark, params if cache is None else (cache, *params), key, folder)
