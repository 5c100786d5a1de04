"""Makes and times the calls of one case."""

from __future__ import annotations

import re
import sys
from itertools import repeat
from types import CoroutineType
from typing import TYPE_CHECKING, Callable, Optional, Tuple, Type, Union

from . import lazy
from .clock import Clock, Stopwatch

if TYPE_CHECKING:
    from .gpu import Gpu

Action = Callable[[], object]
Times = Tuple[int, int, int]  # completed, host and event; negative where there is none
ExceptionTypes = Union[Type[BaseException], Tuple[Type[BaseException], ...]]
Raises = Union[ExceptionTypes, Tuple[ExceptionTypes, Optional[str]]]


def describe_exception(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def _split_raises(raises: Raises | None) -> tuple[ExceptionTypes, str]:
    if isinstance(raises, tuple) and len(raises) == 2 and not isinstance(raises[1], type):
        return raises[0], raises[1] or ""
    return raises or (), ""


def _total(times: list[Times]) -> Times:
    events = -1 if any(time[2] < 0 for time in times) else sum(time[2] for time in times)
    return sum(time[0] for time in times), sum(time[1] for time in times), events


def _holds_jax_arrays(result: object) -> bool:
    jax = sys.modules.get("jax")
    if jax is None:
        return False
    try:
        return any(isinstance(leaf, jax.Array) for leaf in jax.tree_util.tree_leaves(result))
    except (TypeError, ValueError):  # a dictionary whose keys cannot be sorted
        return False


class Tally:
    """What has become of a case's calls. It holds none of their data, so it may outlive them."""

    def __init__(self) -> None:
        self.calls = 0
        self.latest_ns = 0.0  # of a call, among those that were last timed together
        self.finishes_results = False  # the function returns them unfinished
        self.has_swapped_inputs = False  # a check of a gain has given the function other objects

    def add(self, calls: int, total_ns: int) -> None:
        self.calls += calls
        self.latest_ns = total_ns / calls


class Call:
    """A callable with what must happen before and after it."""

    def __init__(
        self,
        function: Action,
        reset: Action | None,
        finish: Action | None,
        raises: Raises | None,
        gpu: Gpu | None,
    ) -> None:
        for name, action in (("the first argument", function), ("reset", reset), ("finish", finish)):
            if not callable(action) and (action is not None or action is function):
                raise TypeError(f"case.measure: {name} must be a function, such as `lambda: work(data)`")
        self.subject = function
        self._function: Action = self._call_first
        self._is_decided = False
        self._reset, self._finish = reset, finish
        self._types, self._pattern = _split_raises(raises)
        self._gpu = gpu
        self._is_bare = not (reset or finish or self._types or gpu)
        self._uses_jax: bool | None = None  # not known until there is a result
        self.result: object = None
        self.peek: lazy.Peek | None = None  # sees the iterators of the first result
        self.stage = ""  # "call" or "finish", if that raised the expected exception
        self._message = ""
        self.is_compared = True  # its result takes part in parity
        self.view: Callable[[object], object] | None = None  # gives what is compared in the result's place
        self.tally = Tally()

    @property
    def raises(self) -> bool:
        return bool(self._types)

    def _call_first(self) -> object:
        """The first result decides whether calls leave work to be finished. Others cost nothing more."""
        if self._is_decided:
            return self._function()
        result = self.subject()
        self._is_decided = True
        if not lazy.is_unfinished(result):
            self._function = self.subject
            return result
        self._function = self._call_and_finish
        self.tally.finishes_results = True
        return lazy.finish(result, self.peek)

    def _call_and_finish(self) -> object:
        return lazy.finish(self.subject())

    def close(self) -> None:
        """Ends a cycle of references, which would keep the case's memory until the next collection."""
        self._function = self.subject

    def add_reset(self, action: Action) -> None:
        """For a call that was given none."""
        if self._reset is None:
            self._reset, self._is_bare = action, False

    def count_reading(self, get_outputs: Action) -> None:
        """Makes reading the result and the outputs a part of every further call."""
        function = self._function if self._is_decided else self._call_and_finish

        def call_and_read() -> object:
            result = function()
            lazy.read(lazy.readers((result, get_outputs())))
            return result

        self._function = call_and_read

    def _await_jax(self, result: object) -> None:
        """JAX works on threads of its own, after the call has returned. The first result decides."""
        if self._uses_jax is None:
            self._uses_jax = _holds_jax_arrays(result)
        if self._uses_jax:
            sys.modules["jax"].block_until_ready(result)

    def once(self) -> Times:
        """Makes one call and keeps its outcome."""
        self._prepare()
        return self._make()

    def _prepare(self) -> None:
        self.result = None
        self.stage = ""
        if self._reset is not None and isinstance(pending := self._reset(), CoroutineType):
            lazy.run_coroutine(pending)

    def _make(self) -> Times:
        function, finish, types, gpu = self._function, self._finish, self._types, self._gpu
        now = Clock.wall_ns
        raised: BaseException | None = None
        result = None
        if gpu is not None:
            gpu.begin()
        started = now()
        try:
            result = function()
        except types as error:
            raised, self.stage = error, "call"
        returned = completed = now()
        if self._uses_jax is not False:
            try:
                self._await_jax(result)
            except types as error:
                raised, self.stage = error, "finish"
            completed = now()
        if gpu is not None:
            gpu.submitted()
        if finish is not None:
            try:
                if isinstance(pending := finish(), CoroutineType):
                    lazy.run_coroutine(pending)
            except types as error:
                if raised is None:
                    raised, self.stage = error, "finish"
            completed = now()
        if gpu is not None:
            gpu.fence()
            completed = now()
        self.result, self._message = result, str(raised)
        raised = None  # its traceback refers to this frame
        self.tally.add(1, completed - started)
        return completed - started, returned - started, gpu.event_ns() if gpu is not None else -1

    def repeat(self, calls: int) -> Times:
        """Returns the total times of several calls."""
        if calls and self._is_bare:
            function, turns, now = self._function, repeat(None, calls - 1), Clock.wall_ns
            started = now()
            # The last result is kept for parity. Releasing the previous one here makes it one release a call.
            self.result = None
            for _ in turns:
                function()
            self.result = function()
            returned = completed = now()
            if self._uses_jax is not False:
                self._await_jax(self.result)
                completed = now()
            self.tally.add(calls, completed - started)
            return completed - started, returned - started, -1
        return _total([self.once() for _ in range(calls)])

    def repeat_metered(self, calls: int) -> tuple[Times, int, int]:
        """The total times, and what a stopwatch reads of them."""
        if self._is_bare:
            stopwatch = Stopwatch()
            times = self.repeat(calls)
            return (times, *stopwatch.read(times[0]))
        each = []
        cpu = own = 0
        for _ in range(calls):
            self._prepare()
            stopwatch = Stopwatch()
            times = self._make()
            cpu_ns, own_ns = stopwatch.read(times[0])
            cpu, own = cpu + cpu_ns, -1 if min(own, own_ns) < 0 else own + own_ns
            each.append(times)
        return _total(each), cpu, own

    def repeat_between(self, calls: int, before: Action, after: Action) -> None:
        """Makes the calls, with two actions around all that is timed of them, and no reset."""
        for _ in range(1 if self._is_bare else calls):
            self._prepare()
            before()
            try:
                if self._is_bare:
                    self.repeat(calls)
                else:
                    self._make()
            finally:
                after()

    def probe(self, before: Action, after: Action) -> None:
        """Makes one call, with two actions as close around it as they can be."""
        function = self._function if self._is_decided else self.subject

        def bracketed() -> object:
            before()
            try:
                return function()
            finally:
                after()

        self._function = bracketed
        try:
            self.once()
        finally:
            self._function = function

    def mismatch(self) -> str:
        """How the latest call fell short of `raises`, or ""."""
        if self._types and not self.stage:
            types = self._types if isinstance(self._types, tuple) else (self._types,)
            return f"expected {' or '.join(kind.__name__ for kind in types)}, but nothing was raised"
        if self._types and not re.search(self._pattern, self._message):
            return f"the exception's message {self._message!r} does not match {self._pattern!r}"
        return ""
