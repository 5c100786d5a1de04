"""Whose code a call runs: the project's, its suite's, or only that of the packages that it depends on."""

from __future__ import annotations

import functools
import glob
import inspect
import os
import re
import sys
from contextlib import suppress
from types import FrameType
from typing import Any

from .call import Call
from .profiling import follow


def _is_within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(os.path.realpath(folder) + os.sep)


@functools.lru_cache(maxsize=None)
def _installed_from_files(home: str) -> set[str]:
    """The names in a site-packages folder that came from a checkout or a wheel, and not from an index."""
    names: set[str] = set()
    for mark in glob.glob(os.path.join(glob.escape(home), "*.dist-info", "direct_url.json")):
        with suppress(OSError), open(os.path.join(os.path.dirname(mark), "RECORD"), "rb") as record:
            names.update(os.fsdecode(re.split(b"[/,]", line)[0]) for line in record)
    return names


def _is_projects(path: str) -> bool:
    if installed := re.match(r"(.*-packages)/([^/]*)", path):
        return installed[2] in _installed_from_files(installed[1])
    return not any(_is_within(path, os.path.dirname(file)) for file in (os.__file__, __file__))


def _file_of_module(name: str) -> str:
    return getattr(sys.modules.get(name), "__file__", None) or ""


def _is_named(frame: FrameType) -> bool:
    """Lambdas and inner functions are how a benchmark hands over its call."""
    return frame.f_code.co_name.isidentifier() and not frame.f_code.co_flags & inspect.CO_NESTED


def find_suites_functions(call: Call, suite: list[str]) -> list[str]:
    """The name and file of each of the suite's functions that a call runs, unless it reaches the project."""
    functions: dict[tuple[str, str], None] = {}
    reached = []

    @functools.lru_cache(maxsize=None)
    def is_suites(file: str) -> bool:
        if maker := re.match(r"<(\w+) ", file):  # as in "<attrs generated methods>"
            file = _file_of_module(maker[1])
        if not os.path.isfile(file):
            return False
        path = os.path.realpath(file)
        if any(_is_within(path, part) for part in suite):
            return True
        if _is_projects(path):
            reached.append(path)
            follow(None)
        return False

    def note(frame: FrameType, event: str, argument: Any) -> None:
        if event == "c_call":
            is_suites(_file_of_module(argument.__module__ or type(argument.__self__).__module__))
        elif event == "call" and is_suites(frame.f_code.co_filename) and _is_named(frame):
            functions[frame.f_code.co_name, frame.f_code.co_filename] = None

    call.repeat_between(1, lambda: follow(note), lambda: follow(None))
    return [] if reached else [field for name, file in functions for field in (name, os.path.realpath(file))]
