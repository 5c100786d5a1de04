"""The Python part of a matrixd worker. It needs Python 3.8 and the standard library alone."""

from __future__ import annotations

import sys
from importlib.machinery import FileFinder, SourceFileLoader
from types import CodeType


class _Loader(SourceFileLoader):
    """This package is in the daemon's cache, so its bytecode is kept there whatever the user prefers."""

    # bytecode.py may replace these for other modules.
    get_data, set_data = SourceFileLoader.get_data, SourceFileLoader.set_data

    def get_code(self, fullname: str) -> CodeType | None:
        unwritten, sys.dont_write_bytecode = sys.dont_write_bytecode, False
        try:
            return super().get_code(fullname)
        finally:
            sys.dont_write_bytecode = unwritten


sys.path_importer_cache[__path__[0]] = FileFinder(__path__[0], (_Loader, [".py"]))
