"""Keeps bytecode for one job where Python has been told to write none, so that not every round compiles.

PYTHONPYCACHEPREFIX would not do: with it, Python ignores the bytecode that was installed with a package.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from typing import Any


def keep_in(folder: str) -> None:
    read, write = SourceFileLoader.get_data, SourceFileLoader.set_data

    def moved(path: str) -> str:
        return folder + os.path.abspath(path).replace("/__pycache__/", "/")

    def get_data(loader: SourceFileLoader, path: str) -> bytes:
        if os.fspath(path).endswith(".pyc"):
            with suppress(OSError):
                return read(loader, moved(path))
        return read(loader, path)

    def set_data(loader: SourceFileLoader, path: str, data: bytes, **options: Any) -> None:
        write(loader, moved(path), data, **options)

    SourceFileLoader.get_data = get_data  # type: ignore[assignment]
    SourceFileLoader.set_data = set_data  # type: ignore[assignment]
    sys.dont_write_bytecode = False
