"""Keeps bytecode for one job where Python may not write it, so that not every round compiles.

PYTHONPYCACHEPREFIX would not do: with it, Python ignores the bytecode that was installed with a package.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from typing import Any, Callable

Move = Callable[[str], str]  # where a path in a __pycache__ folder is kept


def _tree_in_place() -> str | None:
    """The variant's source, if that is the user's own tree and no checkout."""
    source, work = os.environ.get("MATRIX_SOURCE"), os.path.dirname(os.environ["MATRIX_FILES"])
    return os.path.realpath(source) if source and not source.startswith(work + os.sep) else None


def _intercept(move: Move) -> None:
    read, write = SourceFileLoader.get_data, SourceFileLoader.set_data

    def get_data(loader: SourceFileLoader, path: str) -> bytes:
        if os.fspath(path).endswith(".pyc"):
            with suppress(OSError):
                return read(loader, move(path))
        return read(loader, path)

    def set_data(loader: SourceFileLoader, path: str, data: bytes, **options: Any) -> None:
        write(loader, move(path), data, **options)

    SourceFileLoader.get_data = get_data  # type: ignore[assignment]
    SourceFileLoader.set_data = set_data  # type: ignore[assignment]


def keep_in(folder: str) -> Move | None:
    """Takes all bytecode if Python was told to write none, or else that of a tree in place, if any."""
    takes_all, tree = sys.dont_write_bytecode, _tree_in_place()

    def move(path: str) -> str:
        whole = os.path.abspath(path)
        is_moved = takes_all or (os.path.realpath(whole).startswith(f"{tree}/") and "-packages/" not in whole)
        return folder + whole.replace("/__pycache__", "") if is_moved else path

    if not takes_all and not tree:
        return None
    _intercept(move)
    sys.dont_write_bytecode = False
    return move
