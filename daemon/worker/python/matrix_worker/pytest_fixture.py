"""The `benchmark` fixture, with what pytest-benchmark's and pytest-codspeed's both offer."""

from __future__ import annotations

import functools
import inspect
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Callable, Tuple

if TYPE_CHECKING:
    from .pytest_stats import Metadata

Target = Callable[..., Any]
Timed = Tuple[Any, "list[float]"]  # what the test gets back, and the seconds of a call in each round


class FixtureAlreadyUsed(RuntimeError):
    pass


class _Rounds:
    """Calls between pedantic's `setup` and `teardown`.

    It has no __dict__, so no check takes its arguments for inputs, and swaps them behind `setup`'s back.
    """

    __slots__ = ("_arguments", "_calls", "_given", "_iterations", "_setup", "_target", "_teardown")

    def __init__(
        self, target: Target, given: Any, setup: Target | None, teardown: Target | None, iterations: int
    ) -> None:
        self._target, self._setup, self._teardown = target, setup, teardown
        self._given = self._arguments = given
        self._iterations = iterations
        self._calls = 0  # in the round that is under way

    def reset(self) -> None:
        if self._calls == self._iterations:
            self.end()
        made = self._setup() if self._setup else None
        if made and any(self._given):
            raise TypeError("pedantic has args or kwargs, so its setup may not return any")
        args, kwargs = made or self._given
        self._arguments = args, kwargs
        self._calls += 1

    def call(self) -> Any:
        args, kwargs = self._arguments
        return self._target(*args, **kwargs)

    def end(self) -> None:
        is_under_way, self._calls = self._calls > 0, 0
        if is_under_way and self._teardown:
            self._teardown(*self._arguments[0], **self._arguments[1])


class Subject:
    """What a test wants timed, and the calls that the plugin would make of it."""

    def __init__(self, target: Target, args: Any = (), kwargs: Any = None) -> None:
        if not callable(target):
            raise TypeError(f"benchmark needs a function to call, and was given {type(target).__name__}")
        self.function: Target = functools.partial(target, *args, **kwargs or {}) if args or kwargs else target
        self.reset: Callable[[], None] | None = None
        self.end: Callable[[], None] = lambda: None
        self.is_pedantic = False
        self.warmup_rounds, self.rounds, self.iterations = 1, 5, 1

    @property
    def planned_calls(self) -> int:
        """A round of several iterations keeps no result, so one more call is made for that."""
        return (self.warmup_rounds + self.rounds) * self.iterations + (self.iterations > 1)


def _takes_no_arguments(function: Target) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return False
    except ValueError:  # a built-in that does not say
        pass
    return True


class BenchmarkFixture:
    disabled, enabled, has_error, skipped = False, True, False, False

    def __init__(self, item: Any, time: Callable[[Subject], Timed], *, is_codspeeds: bool) -> None:
        callspec, mark = getattr(item, "callspec", None), item.get_closest_marker("benchmark")
        self.name, self.fullname = item.name, item.nodeid
        self.param: str | None = callspec.id if callspec else None
        self.params: dict[str, Any] | None = callspec.params if callspec else None
        self.group = mark.kwargs.get("group") if mark else None
        self.extra_info: dict[str, Any] = {}
        self._time, self._is_codspeeds = time, is_codspeeds
        self._iterations = 1
        self._seconds: list[float] = []
        self._stats: Metadata | None = None
        self._weavings = ExitStack()

    @property
    def stats(self) -> Metadata | None:
        if self._seconds and self._stats is None:
            from .pytest_stats import Metadata

            self._stats = Metadata(self, self._iterations, self._seconds)
        return self._stats

    def _run(self, subject: Subject) -> Any:
        self._iterations = subject.iterations
        result, self._seconds = self._time(subject)
        return result

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if args:
            return self._run(Subject(args[0], args[1:], kwargs))
        target = kwargs.pop(
            "target" if "function_to_benchmark" not in kwargs else "function_to_benchmark", None
        )
        return self._run(Subject(target, (), kwargs))

    def pedantic(
        self,
        target: Target,
        args: Any = (),
        kwargs: Any = None,
        setup: Target | None = None,
        teardown: Target | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        for name, count, least in (
            ("rounds", rounds, 1),
            ("warmup_rounds", warmup_rounds, 0),
            ("iterations", iterations, 1),
        ):
            if not isinstance(count, int) or count < least:
                raise ValueError(f"pedantic's {name} must be an integer of at least {least}, not {count!r}")
        if setup and iterations > 1:
            raise ValueError("pedantic cannot have both setup and several iterations")
        args, kwargs = tuple(args), kwargs or {}
        subject = Subject(target, args, kwargs)
        subject.is_pedantic = True
        subject.warmup_rounds, subject.rounds, subject.iterations = warmup_rounds, rounds, iterations
        # pytest-codspeed gives `setup` the arguments, and pytest-benchmark does not.
        if setup and (self._is_codspeeds or not _takes_no_arguments(setup)):
            setup = functools.partial(setup, *args, **kwargs)
        if setup or teardown:
            calls = _Rounds(target, (args, kwargs), setup, teardown, iterations)
            subject.function, subject.reset, subject.end = calls.call, calls.reset, calls.end
        return self._run(subject)

    def weave(self, target: Any, **options: Any) -> None:
        """Times the first call that the test makes of the target, however indirectly."""
        import aspectlib

        def timed(function: Target) -> Target:
            return lambda *args, **kwargs: self(function, *args, **kwargs)

        self._weavings.callback(aspectlib.weave(target, timed, **options).rollback)

    patch = weave
