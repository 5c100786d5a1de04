"""Starts pytest, whose loop over the tests is replaced by the one that answers matrix-run.

The arguments are a folder for the variant's use, a file that names the cases that will be opened (or "" for
all), whether results are compared, and then the user's own.
"""

from __future__ import annotations

import gc
import os
import sys
from typing import Callable, NoReturn

from . import bytecode, outcome, seeds

_OLDEST = (6, 2)


def _read_names(path: str) -> list[str]:
    with open(path, encoding="utf-8", newline="") as file:
        return file.read().split("\0")


def _import_pytest(folder: str) -> None:
    move = bytecode.keep_in(os.path.join(folder, "bytecode"))
    try:
        import pytest
        from _pytest.assertion import rewrite
    except ModuleNotFoundError as error:
        raise ImportError(f'{sys.executable} has no {error.name}: install pytest, or set "python"') from None
    if tuple(map(int, pytest.__version__.split(".")[:2])) < _OLDEST:
        raise ImportError(f"matrixd needs pytest 6.2 or later, and {sys.executable} has {pytest.__version__}")
    if move:
        find_folder = rewrite.get_cache_dir
        rewrite.get_cache_dir = lambda path: type(path)(move(str(find_folder(path))))


def _alias_folders(temporary: str) -> None:
    for folder, alias in (
        (temporary, "$TMPDIR"),
        (os.environ["MATRIX_BUILD"], "$MATRIX_BUILD"),
        (os.environ.get("MATRIX_SOURCE"), "$MATRIX_SOURCE"),
    ):
        if folder and folder != os.sep:
            outcome.aliases.update(dict.fromkeys([os.path.realpath(folder), folder], alias))


def run(folder: str, serve: Callable[[object], NoReturn]) -> NoReturn:
    _, names_path, compares, *arguments = sys.argv
    sys.argv[:] = ["pytest", *arguments]
    os.makedirs(folder, exist_ok=True)
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", os.path.join(folder, "hypothesis"))
    # Importing pytest and its plugins makes little garbage. Options turns the collector on again.
    gc.disable()
    _import_pytest(folder)
    seeds.watch_imports()

    import pytest

    from . import pytest_stand_ins
    from .pytest_case import Runner
    from .pytest_collection import Collection
    from .pytest_options import Options, StrayRoot
    from .pytest_suite import Suite

    # pytest then leaves out of tracebacks what lies between a test and its call.
    for name in ("call", "case", "pytest_case", "pytest_fixture", "pytest_trial"):
        vars(sys.modules[f"{__package__}.{name}"])["__tracebackhide__"] = True
    pytest_stand_ins.install()
    runner = Runner(compares=compares == "1")
    collection = Collection(_read_names(names_path) if names_path else None)
    options, suite = Options(folder), Suite(collection, runner, serve)
    _alias_folders(options.temporary)
    plugins = [options, runner, collection, suite]
    with seeds.seeded("pytest"):
        try:
            status = pytest.main([*options.arguments, *arguments], plugins)
        except StrayRoot:
            status = None
        if status is None:
            options.ignore_settings()
            status = pytest.main([*options.arguments, *arguments], plugins)
    cause = suite.problem or f"it ended with status {int(status)}"
    raise RuntimeError(f"pytest did not come to the tests: {cause}")
