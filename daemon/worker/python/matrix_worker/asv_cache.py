"""Runs an asv suite's `setup_cache` once for a variant and job, and keeps its folder and its value."""

from __future__ import annotations

import os
import pickle
from types import MethodType
from typing import Any, Callable

from . import seeds
from .asv_benchmark import Benchmark
from .asv_folder import Folder
from .case import Case, Skip
from .serve import report


def _identify(function: Any) -> str:
    """Its place in the suite, so classes that inherit one share its value."""
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    line = getattr(getattr(function, "__code__", None), "co_firstlineno", 0)
    return f"{function.__module__}-{line}"


def _needs_no_arguments(setup: Callable[..., object]) -> bool:
    import inspect

    try:
        inspect.signature(setup).bind()
    except TypeError:
        return False
    return not isinstance(setup, MethodType)


def _write(path: str, data: bytes) -> None:
    with open(path, "wb") as file:
        file.write(data)


def _make(benchmark: Benchmark, stem: str) -> None:
    """The failure is written first, since the process may not live to write it."""
    _write(stem + ".failure", b"its process crashed or hung, in an earlier case")
    try:
        with seeds.seeded(_identify(benchmark.get("setup_cache"))):
            for setup in filter(_needs_no_arguments, reversed(benchmark.hooks("setup"))):
                setup()
            value = benchmark.get("setup_cache")()
        _write(stem + ".pickle", pickle.dumps(value))
        os.remove(stem + ".failure")
    except (Exception, SystemExit) as error:
        _write(stem + ".failure", report(error).encode("utf-8", "replace"))


def enter(case: Case, benchmark: Benchmark, folder: Folder) -> object:
    """Moves to the folder that `setup_cache` ran in, and returns a new copy of its value."""
    function = benchmark.get("setup_cache")
    stem = folder.path(f"cache-{_identify(function)}")
    is_new = not os.path.isdir(stem)
    os.makedirs(stem, exist_ok=True)
    os.chdir(stem)
    if is_new:
        case._limit(getattr(function, "timeout", None) or case.timeout_s)
        # On an instance of its own: no later process would have what it sets there.
        _make(benchmark.twin(), stem)
        os.chdir(stem)
    if os.path.exists(stem + ".failure"):
        with open(stem + ".failure", encoding="utf-8") as failure:
            raise Skip("error", f"setup_cache failed: {failure.read()}")
    with open(stem + ".pickle", "rb") as file:
        return pickle.load(file)
