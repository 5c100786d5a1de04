"""Which public functions and kernels an operation uses, for the report's coverage.

Only what an operation calls itself counts: not what Awkward calls on the way, nor what made the operands.
"""

from __future__ import annotations

import inspect
from contextlib import ExitStack, contextmanager
from functools import lru_cache, wraps
from typing import Any, Callable, Iterator

import awkward as ak
import awkward_cpp.cpu_kernels
from awkward._backends.numpy import NumpyBackend

from . import layouts
from .hooks import replaced

FUNCTIONS = "Public functions"
MEMBERS = "Members of Array, Record and ArrayBuilder"
KERNELS = "Kernels reached by an operation"


class AbsentError(Exception):
    """This version of Awkward has no such public function."""


def _functions(module: Any, prefix: str) -> list[str]:
    names = sorted(name for name in {*dir(module), *vars(module)} if name[0] != "_")
    return [prefix + name for name in names if inspect.isfunction(getattr(module, name, None))]


@lru_cache(maxsize=None)
def _members() -> dict[str, tuple[type, str]]:
    """Methods and properties, special methods included."""
    return {
        f"ak.{owner.__name__}.{name}": (owner, name)
        for owner in (ak.Array, ak.Record, ak.ArrayBuilder)
        for name, member in vars(owner).items()
        if (name[0] != "_" or name.endswith("__"))
        and (inspect.isfunction(member) or isinstance(member, property))
    }


def everything() -> dict[str, list[str]]:
    return {
        FUNCTIONS: _functions(ak, "ak.") + _functions(ak.str, "ak.str."),
        MEMBERS: list(_members()),
        KERNELS: list(dict.fromkeys(key[0] for key in awkward_cpp.cpu_kernels.kernel)),
    }


def _is_called_from(*modules: str) -> bool:
    frame = inspect.currentframe()
    while frame:
        if str(frame.f_globals.get("__name__")).startswith(modules):
            return True
        frame = frame.f_back
    return False


def _watched(function: Callable[..., Any], item: tuple[str, str], used: set[tuple[str, str]]) -> Any:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if item not in used and not _is_called_from("awkward.", layouts.__name__):
            used.add(item)
        return function(*args, **kwargs)

    return call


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
        return _watched(value, (FUNCTIONS, name), self._used) if inspect.isfunction(value) else value


@contextmanager
def watching(used: set[tuple[str, str]]) -> Iterator[Any]:
    """Gives a stand-in for `ak`, and adds each (group, name) that is used on the CPU to the set."""
    lookup = NumpyBackend.__getitem__

    def watched_lookup(backend: Any, key: tuple[Any, ...]) -> Any:
        if not _is_called_from(layouts.__name__):
            used.add((KERNELS, key[0]))
        return lookup(backend, key)

    with ExitStack() as stack:
        stack.enter_context(replaced(NumpyBackend, "__getitem__", watched_lookup))
        for title, (owner, name) in _members().items():
            member = vars(owner)[name]
            if isinstance(member, property):
                watched = member.getter(_watched(member.__get__, (MEMBERS, title), used))
            else:
                watched = _watched(member, (MEMBERS, title), used)
            stack.enter_context(replaced(owner, name, watched))
        yield _Spy(ak, "ak", used)
