"""Makes and times the calls of one case."""

from __future__ import annotations

import re
import sys
from itertools import repeat
from time import perf_counter_ns
from typing import TYPE_CHECKING, Callable, Optional, Tuple, Type, Union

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


def _holds_jax_arrays(result: object) -> bool:
    jax = sys.modules.get("jax")
    if jax is None:
        return False
    try:
        return any(isinstance(leaf, jax.Array) for leaf in jax.tree_util.tree_leaves(result))
    except (TypeError, ValueError):  # a dictionary whose keys cannot be sorted
        return False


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
        self._function, self._reset, self._finish = function, reset, finish
        self._types, self._pattern = _split_raises(raises)
        self._gpu = gpu
        self._uses_jax: bool | None = None  # not known until there is a result
        self.result: object = None
        self.stage = ""  # "call" or "finish", if that raised the expected exception
        self._message = ""

    @property
    def raises(self) -> bool:
        return bool(self._types)

    def _await_jax(self, result: object) -> None:
        """JAX works on threads of its own, after the call has returned. The first result decides."""
        if self._uses_jax is None:
            self._uses_jax = _holds_jax_arrays(result)
        if self._uses_jax:
            sys.modules["jax"].block_until_ready(result)

    def once(self) -> Times:
        """Makes one call and keeps its outcome."""
        function, finish, types, gpu = self._function, self._finish, self._types, self._gpu
        raised: BaseException | None = None
        result = self.result = None
        self.stage = ""
        if self._reset is not None:
            self._reset()
        if gpu is not None:
            gpu.begin()
        started = perf_counter_ns()
        try:
            result = function()
        except types as error:
            raised, self.stage = error, "call"
        returned = completed = perf_counter_ns()
        if self._uses_jax is not False:
            try:
                self._await_jax(result)
            except types as error:
                raised, self.stage = error, "finish"
            completed = perf_counter_ns()
        if gpu is not None:
            gpu.submitted()
        if finish is not None:
            try:
                finish()
            except types as error:
                if raised is None:
                    raised, self.stage = error, "finish"
            completed = perf_counter_ns()
        if gpu is not None:
            gpu.fence()
            completed = perf_counter_ns()
        self.result, self._message = result, str(raised)
        raised = None  # its traceback refers to this frame
        return completed - started, returned - started, gpu.event_ns() if gpu is not None else -1

    def repeat(self, calls: int) -> Times:
        """Returns the total times of several calls."""
        if calls and not (self._reset or self._finish or self._types or self._gpu):
            function, turns = self._function, repeat(None, calls - 1)
            started = perf_counter_ns()
            # The last result is kept for parity. Releasing the previous one here makes it one release a call.
            self.result = None
            for _ in turns:
                function()
            self.result = function()
            returned = completed = perf_counter_ns()
            if self._uses_jax is not False:
                self._await_jax(self.result)
                completed = perf_counter_ns()
            return completed - started, returned - started, -1
        times = [self.once() for _ in range(calls)]
        events = -1 if any(time[2] < 0 for time in times) else sum(time[2] for time in times)
        return sum(time[0] for time in times), sum(time[1] for time in times), events

    def probe(self, before: Action, after: Action) -> None:
        """Makes one call, with two actions as close around it as they can be."""
        function = self._function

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
