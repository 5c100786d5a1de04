"""Which public functions and kernels an operation uses, for the report's coverage."""

from __future__ import annotations

import inspect
from contextlib import contextmanager
from typing import Any, Iterator

import awkward as ak
import awkward_cpp.cpu_kernels
from awkward._backends.numpy import NumpyBackend

from .hooks import replaced

FUNCTIONS = "Public functions with a workload"
KERNELS = "Kernels reached by an operation"


class AbsentError(Exception):
    """This version of Awkward has no such public function."""


def _functions(module: Any, prefix: str) -> list[str]:
    return [prefix + name for name, _ in inspect.getmembers(module, inspect.isfunction) if name[0] != "_"]


def everything() -> dict[str, list[str]]:
    return {
        FUNCTIONS: _functions(ak.operations, "ak.") + _functions(ak.str, "ak.str."),
        KERNELS: list(dict.fromkeys(key[0] for key in awkward_cpp.cpu_kernels.kernel)),
    }


class _Spy:
    def __init__(self, module: Any, name: str, used: set[tuple[str, str]]) -> None:
        self._module, self._name, self._used = module, name, used

    def __getattr__(self, attribute: str) -> Any:
        name = f"{self._name}.{attribute}"
        if not hasattr(self._module, attribute):
            raise AbsentError(name)
        value = getattr(self._module, attribute)
        if inspect.ismodule(value):
            return _Spy(value, name, self._used)
        self._used.add((FUNCTIONS, name))
        return value


@contextmanager
def watching(used: set[tuple[str, str]]) -> Iterator[Any]:
    """Gives a stand-in for `ak`, and adds each (group, name) that is used on the CPU to the set."""
    lookup = NumpyBackend.__getitem__

    def watched_lookup(backend: Any, key: tuple[Any, ...]) -> Any:
        used.add((KERNELS, key[0]))
        return lookup(backend, key)

    with replaced(NumpyBackend, "__getitem__", watched_lookup):
        yield _Spy(ak, "ak", used)
