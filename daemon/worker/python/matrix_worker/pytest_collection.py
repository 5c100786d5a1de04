"""Follows pytest's collection, for the tests that are benchmarks and the files that gave none.

A process that is told which cases it will open imports only their files, and collects only their functions.
"""

from __future__ import annotations

import inspect
import os
import sys
from typing import Any

import pytest

from . import seeds
from .pytest_case import is_benchmark
from .pytest_hooks import Wrapping, first, outermost
from .pytest_trial import describe, describe_skip


def _path(node: Any) -> str:
    return str(node.path if hasattr(node, "path") else node.fspath)


def _may_hold_benchmarks(path: str) -> bool:
    if not os.path.isfile(path):
        return "bench" in os.path.basename(path)
    with open(path, "rb") as file:
        return b"benchmark" in file.read()


class Collection:
    def __init__(self, wanted: list[str] | None) -> None:
        self._wanted = set(wanted or ())
        self._files = {name.partition("::")[0] for name in self._wanted}
        # A plugin may make a test's id of its function's name and more, so a part of this is enough.
        self._functions = " ".join({name.partition("::")[2].partition("[")[0] for name in self._wanted})
        self._places: dict[int, int] = {}  # of the tests, before any plugin has shuffled them
        self.failed: dict[str, str] = {}  # why, for each folder, file or class
        self.skipped: dict[str, str] = {}

    @first
    def pytest_sessionstart(self, session: Any) -> None:
        """pytest would miss a test that an argument names, if it is left out."""
        if self._wanted:
            session.config.args[:] = dict.fromkeys(text.partition("::")[0] for text in session.config.args)

    @outermost
    def pytest_make_collect_report(self, collector: Any) -> Wrapping:
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if self._wanted and is_file and collector.nodeid not in self._files:
            collector.collect = list
        with seeds.seeded(collector.nodeid):
            outcome = yield
        if outcome.excinfo:
            return
        report, name = outcome.get_result(), collector.nodeid or "."
        if report.failed:
            print(report.longreprtext, file=sys.stderr)
            self.failed[name] = f"it cannot be collected: {describe(report)}"
        elif report.skipped and _may_hold_benchmarks(_path(collector)):
            self.skipped[name] = describe_skip(report)

    @first
    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: object) -> list[Any] | None:
        if not self._wanted or collector.nodeid in self._wanted or not inspect.isfunction(obj):
            return None
        return [] if collector.funcnamefilter(name) and name not in self._functions else None

    def pytest_itemcollected(self, item: Any) -> None:
        self._places.setdefault(id(item), len(self._places))

    def benchmarks(self, session: Any) -> list[Any]:
        """In the order of their files, and once each, though two arguments may lead to one."""
        wanted = [item for item in session.items if not self._wanted or item.nodeid in self._wanted]
        items = {(_path(item), item.nodeid): item for item in wanted if is_benchmark(item)}
        return sorted(items.values(), key=lambda item: self._places.get(id(item), len(self._places)))
