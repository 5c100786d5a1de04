"""Seeds the global generators of `random`, NumPy and PyTorch, so that all processes make the same data.

None is imported for that. Each is seeded when the suite, or its library, first imports it.
"""

from __future__ import annotations

import importlib.machinery
import sys
import zlib
from contextlib import contextmanager
from types import ModuleType
from typing import Any, Iterator

_GENERATORS = {"random": "seed", "numpy.random": "seed", "torch": "manual_seed"}
_names = [""]  # of the scopes that are open


def _seed(generator: str) -> None:
    seed = getattr(sys.modules.get(generator), _GENERATORS[generator], None)
    if seed:
        seed(zlib.crc32(_names[-1].encode("utf-8", "replace")))


def _seed_all() -> None:
    for generator in _GENERATORS:
        _seed(generator)


@contextmanager
def seeded(name: str) -> Iterator[None]:
    """The seed follows from the name. An enclosing scope starts afresh when this one ends."""
    _names.append(name)
    _seed_all()
    try:
        yield
    finally:
        _names.pop()
        if len(_names) > 1:
            _seed_all()


class _Finder:
    def __init__(self, package: str) -> None:
        self._prefix = package + "."

    def find_spec(self, name: str, path: Any, _: object = None) -> importlib.machinery.ModuleSpec | None:
        if name not in _GENERATORS and not name.startswith(self._prefix):
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None or not isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            return None
        execute = spec.loader.exec_module

        def execute_seeded(module: ModuleType) -> None:
            if name in _GENERATORS:
                execute(module)
                _seed(name)
            else:
                with seeded(name):
                    execute(module)

        vars(spec.loader)["exec_module"] = execute_seeded
        return spec


def watch_imports(package: str = "") -> None:
    """Each of the package's modules is then a scope, so its data does not depend on which others were run."""
    sys.meta_path.insert(0, _Finder(package))
