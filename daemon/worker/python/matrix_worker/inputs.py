"""Finds the data that a measured function refers to, and gives it copies, or other values."""

from __future__ import annotations

import copy
import functools
import sys
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, Callable, Iterator, NamedTuple

from .module import NAME

_MAX_DEPTH = 4
# A longer container is data, and a shorter one may be a record that holds some.
_RECORD_ITEMS = 32
# The names of the workload's own modules, to which a suite's loader adds.
own_modules = {NAME}


class Reference(NamedTuple):
    value: Any
    replace: Callable[[Any], object]


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def closure_of(function: FunctionType) -> list[Reference]:
    found = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that has no value yet
            found.append(Reference(cell.cell_contents, functools.partial(setattr, cell, "cell_contents")))
    return found


def _entries(table: dict[str, Any], names: Any) -> list[Reference]:
    return [Reference(table[name], functools.partial(table.__setitem__, name)) for name in names]


def _is_own(function: object) -> bool:
    return isinstance(function, FunctionType) and function.__globals__.get("__name__") in own_modules


def _direct_references(function: Any) -> list[Reference]:
    if isinstance(function, functools.partial):

        def replace(arguments: Any) -> None:
            state = function.func, arguments, function.keywords, vars(function)
            function.__setstate__(state)  # type: ignore[attr-defined]

        keywords = _entries(function.keywords, function.keywords)
        return [Reference(function.args, replace), *keywords]
    if not isinstance(function, FunctionType):
        attributes = getattr(
            function.__self__ if isinstance(function, MethodType) else function, "__dict__", {}
        )
        return _entries(attributes, attributes) if isinstance(attributes, dict) else []
    found = [Reference(function.__defaults__, functools.partial(setattr, function, "__defaults__"))]
    found += closure_of(function)
    if _is_own(function):
        found += _entries(function.__globals__, function.__globals__.keys() & names_in(function.__code__))
    return found


def references(function: object) -> list[Reference]:
    """Its closure, arguments and the workload's globals, and those of the workload's functions among them."""
    found: list[Reference] = []
    functions = [function]
    for each in functions:
        direct = _direct_references(each)
        found += direct
        wrapped = each.func if isinstance(each, functools.partial) else None
        if isinstance(wrapped, MethodType) and wrapped not in functions:
            functions.append(wrapped)
        for callee in [wrapped, *(reference.value for reference in direct)]:
            if (_is_own(callee) or isinstance(callee, functools.partial)) and callee not in functions:
                functions.append(callee)
    return found


def _is_pandas_index(value: object) -> bool:
    """It cannot change, so the hash table that it builds on first use is a part of it."""
    return isinstance(value, getattr(sys.modules.get("pandas"), "Index", ()))


def _disguised(value: Any) -> Any:
    """Other values of the same type and shape; `value` itself if it is no array or long sequence."""
    kind = type(value)
    if kind in (str, bytes, bytearray, list, tuple) and len(value) > _RECORD_ITEMS:
        return value[-1:] * len(value)
    if hasattr(kind, "shape") and hasattr(kind, "__setitem__") and hasattr(kind, "__dlpack__"):
        with suppress(Exception):  # an array that cannot be written
            twin = copy.deepcopy(value)
            twin[...] = 0
            return twin
    return value


def disguise(found: list[Reference], spared: set[int], depth: int = 0) -> list[Reference]:
    """Gives the references other values, inside objects that stay the same. Returns those that it changed."""
    changed = []
    for reference in found:
        value = reference.value
        if id(value) in spared or isinstance(value, ModuleType) or callable(value) or _is_pandas_index(value):
            continue
        twin = _disguised(value)
        if twin is not value:
            reference.replace(twin)
            changed.append(reference)
        elif type(value) is tuple:
            reference.replace(tuple(item if id(item) in spared else _disguised(item) for item in value))
            changed.append(reference)
        elif depth < _MAX_DEPTH:
            table = value if type(value) is dict else getattr(value, "__dict__", None)
            if isinstance(table, dict) and len(table) <= _RECORD_ITEMS:
                changed += disguise(_entries(table, table), spared, depth + 1)
    return changed


class Copier:
    """Each reference gets a copy of its own, so that a cache which holds an input does not hold the copy.

    It is no deepcopy, which would also copy objects that own handles, and so free those twice.
    """

    def __init__(self, spared: set[int]) -> None:
        self._spared = spared
        self.size_bytes = 0

    def copy(self, value: Any, depth: int = 0) -> Any:
        """Returns `value` itself if it holds no data."""
        if (
            id(value) in self._spared
            or depth > _MAX_DEPTH
            or isinstance(value, ModuleType)
            or callable(value)
        ):
            return value
        if type(value) in (str, bytes, bytearray, range, set, frozenset, list, tuple, dict):
            return self._copy_builtin(value, depth)
        if _is_pandas_index(value):
            return value.view()
        kind = type(value)
        with suppress(Exception):  # whatever cannot be copied stays
            is_arrow = kind.__module__.startswith("pyarrow")  # copied by way of pickling
            if (is_arrow or hasattr(kind, "__deepcopy__")) and hasattr(kind, "__len__"):
                self.size_bytes += int(getattr(value, "nbytes", 8 * len(value)))
                return copy.deepcopy(value)
            if not hasattr(kind, "__del__"):
                return self._copy_instance(value, depth)
        return value

    def _copy_builtin(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is range:
            return range(value.start, value.stop, value.step)
        if len(value) > _RECORD_ITEMS:
            self.size_bytes += 8 * len(value)
            # Asked for a copy, an immutable type gives the same object.
            if kind in (str, bytes, tuple):
                return value[:1] + value[1:]
            return frozenset(list(value)) if kind is frozenset else kind(value)
        if kind is dict:
            return {key: self.copy(item, depth + 1) for key, item in value.items()}
        return kind([self.copy(item, depth + 1) for item in value]) if kind in (list, tuple) else value

    def _copy_instance(self, value: Any, depth: int) -> Any:
        before = self.size_bytes
        attributes = {name: self.copy(item, depth + 1) for name, item in vars(value).items()}
        if self.size_bytes == before:
            return value
        twin = object.__new__(type(value))
        vars(twin).update(attributes)
        return twin
