"""Offers the tests that are benchmarks as cases, in place of pytest's loop over them."""

from __future__ import annotations

import functools
import inspect
import shutil
from contextlib import suppress
from typing import Any, Callable, Iterator, NoReturn

import pytest

from . import inputs
from .call import describe_exception
from .case import Case, Skip
from .catalog import Catalog, Found, Values
from .channel import Channel
from .origin import PLAIN, Origin
from .pytest_case import Runner
from .pytest_collection import Collection
from .pytest_hooks import Wrapping, first, outermost
from .pytest_options import StrayRoot

_LONGEST_VALUE = 60


def _text(value: Any) -> str:
    if inspect.isclass(value) or inspect.isroutine(value):
        return str(getattr(value, "__name__", ""))
    return str(value) if value is None or isinstance(value, (str, int, float)) else ""


def _axes(item: Any) -> list[str]:
    """Each parameter's name and value. A value that has no short text goes by its place, as in an id."""
    fields: list[str] = []
    for name, value in item.callspec.params.items() if hasattr(item, "callspec") else ():
        text = _text(value)
        is_fit = 0 < len(text) <= _LONGEST_VALUE and text.isprintable()
        fields += name, text if is_fit else f"{name}{item.callspec.indices[name]}"
    return fields


def _fixtures(item: Any) -> Iterator[object]:
    """One that is overridden runs only if the one in its place asks for it."""
    for name, definitions in item._fixtureinfo.name2fixturedefs.items():
        for definition in reversed(definitions):
            yield definition.func
            if name not in definition.argnames:
                break


def _origin(item: Any) -> Origin:
    if not isinstance(item, pytest.Function):
        return Origin("pytest", None, (), None)
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    values = list(item.callspec.params.values()) if hasattr(item, "callspec") else []
    texts = f"-{item.callspec.id}-" if values else ""
    return Origin(
        "pytest",
        item.module.__file__,
        (*classes, item.originalname),
        getattr(item.obj, "__func__", item.obj),
        _axes(item)[1::2],
        [value for value in values if not (isinstance(value, PLAIN) and f"-{value!s}-" in texts)],
        list(_fixtures(item)),
    )


def _refuse(status: str, reason: str, case: Case) -> NoReturn:
    raise Skip(status, reason)


class Suite(Catalog):
    why_empty = "pytest finds no test that has the benchmark or codspeed_benchmark fixture, or either mark"

    def __init__(self, collection: Collection, runner: Runner, serve: Callable[[object], NoReturn]) -> None:
        self._collection, self._runner, self._serve = collection, runner, serve
        self._items: list[Any] = []
        self._positions: dict[str, int] = {}
        self.problem = ""  # why pytest ended before it came to the tests

    def _note_problem(self, error: BaseException) -> None:
        text = str(error) if isinstance(error, pytest.UsageError) else describe_exception(error)
        lines = [line for line in text.splitlines() if not line.startswith(("usage:", "  "))]
        lines += [f"; {name}: {why}" for name, why in self._collection.failed.items()]
        self.problem = self.problem or " ".join(lines)

    @outermost
    def pytest_cmdline_parse(self) -> Wrapping:
        outcome = yield
        if outcome.excinfo and outcome.excinfo[0] is not StrayRoot:
            self._note_problem(outcome.excinfo[1])

    @outermost
    def pytest_cmdline_main(self) -> Wrapping:
        yield from self.pytest_cmdline_parse()

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._note_problem(excinfo.value)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        self._note_problem(excinfo.value)

    @first
    def pytest_runtestloop(self, session: Any) -> NoReturn:
        self._items = self._collection.benchmarks(session)
        self._positions = {item.nodeid: position for position, item in enumerate(self._items)}
        modules = {getattr(item, "module", None) for item in self._items}
        inputs.own_modules.update(module.__name__ for module in modules if module)
        Channel.at_end = functools.partial(self._end, session)
        self._serve(self)

    def _end(self, session: Any) -> None:
        """What pytest does after the last test."""
        with suppress(Skip):
            self._runner.leave_for(None)
        config = session.config
        try:
            config.hook.pytest_sessionfinish(session=session, exitstatus=pytest.ExitCode.OK)
        finally:
            shutil.rmtree(config.option.basetemp, ignore_errors=True)
            config._ensure_unconfigure()

    def lines(self) -> list[tuple[str, ...]]:
        lines: list[tuple[str, ...]] = [("case", item.nodeid, *_axes(item)) for item in self._items]
        lines += [("case", name) for name in self._collection.skipped]
        return lines + [("unread", name) for name in self._collection.failed]

    def find(self, name: str, values: Values) -> Found:
        if name in self._positions:
            item, *following = self._items[self._positions[name] : self._positions[name] + 2]
            return {}, functools.partial(self._runner.run, item, following[0] if following else None)
        failed, skipped = self._collection.failed, self._collection.skipped
        if name in skipped:
            return {}, functools.partial(_refuse, "skip", skipped[name])
        why = failed.get(name) or failed.get(name.partition("::")[0])
        lost = (
            "pytest did not collect it again: its id must not vary, nor depend on which others are collected"
        )
        return {}, functools.partial(_refuse, "error", why or lost)

    def origin(self, name: str, values: Values) -> Origin:
        return _origin(self._items[self._positions[name]])
