"""Loads the workload's file, in the worker and in the processes that it starts."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType
from typing import Callable, NoReturn

# Under its own name, a workload called awkward.py would hide the package that it measures.
NAME = "matrix_workload"
_VARIABLE = "MATRIX_WORKLOAD"


def load(path: str) -> ModuleType:
    # A process pool that does not fork imports the workload by name, and finds matrix_workload.py there.
    os.environ[_VARIABLE] = path
    sys.path.append(os.path.dirname(os.path.dirname(__file__)))
    loader = importlib.machinery.SourceFileLoader(NAME, path)
    spec = importlib.util.spec_from_file_location(NAME, path, loader=loader)
    assert spec is not None
    module = sys.modules[NAME] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def run(path: str, serve: Callable[[object], NoReturn]) -> NoReturn:
    sys.path.insert(0, os.path.dirname(path))
    serve(load(path))


def load_in_child() -> None:
    load(os.environ[_VARIABLE])
