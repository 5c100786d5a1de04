"""Gives a case two digests: one of the code that it uses, and one that adds all that it may use.

The first names its series, so nothing goes into it that could vary while the workload's text does not.
docs/series.md has the rules.
"""

from __future__ import annotations

import functools
import inspect
import os
import re
from contextlib import suppress
from types import FunctionType
from typing import Any, Iterable

from . import code_places
from .code_calls import possible_effects
from .code_effects import read_effects
from .code_files import Files, hash_file, scope_of
from .code_names import Names
from .code_reading import digest
from .code_scope import Scope, Unit
from .code_trace import Customs, Focus, Trace
from .origin import PLAIN, UNKNOWN, Origin

_NOTHING = re.compile(r"(?!)")
_CUSTOMS = {
    "module": Customs(_NOTHING, _NOTHING),
    "asv": Customs(
        re.compile(r"(time|timeraw|track|peakmem|mem)_|(Time|Timeraw|Track|PeakMem|Mem)[A-Z_]"),
        re.compile(r"(?i:setup|teardown)|setup_cache|number|repeat|warmup_time|unit"),
        ("params", "param_names", "pretty_name", "pretty_source", "timeout", "version"),
    ),
    "pytest": Customs(
        re.compile(r"test|Test"),
        re.compile(r"(?i:(setup|teardown)_?(module|function|class|method)?)|pytestmark"),
    ),
}
_PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_DEEPEST_VALUE = 8


class _Wide:
    """What a wide trace found."""

    def __init__(self, files: Files, roots: frozenset[Unit]) -> None:
        trace = Trace(files, roots)
        self.units = frozenset(trace.code)
        self.digest = digest(sorted(trace.lines | set(map(hash_file, trace.files))))
        self.constants = {ascii(value) for unit in trace.code for value in unit.reading.constants}


_wide = functools.lru_cache(maxsize=None)(_Wide)


class _Narrow:
    """What a case's trace found."""

    def __init__(self, files: Files, roots: tuple[Unit, ...], focus: Focus) -> None:
        trace = Trace(files, roots, focus)
        self.keys, self.supplied, self.tables = trace.keys, trace.supplied, tuple(trace.tables)
        self.code = digest(sorted(trace.lines))
        self.doubts = digest(
            [_wide(files, frozenset(trace.doubts)).digest, *sorted(set(map(hash_file, trace.files)))]
        )


class Identifier:
    """It remembers what it has traced, since many cases share their code."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.strays = functools.lru_cache(maxsize=None)(files.strays)
        self._narrow = functools.lru_cache(maxsize=None)(functools.partial(_Narrow, files))
        self._including = functools.lru_cache(maxsize=None)(lambda path: Identifier(files.including(path)))

    def narrow(self, roots: tuple[Unit, ...], focus: Focus) -> _Narrow:
        general = self._narrow(roots, focus._replace(labels=frozenset()))
        labels = focus.labels & general.keys
        if not labels:
            return general
        listed = _wide(self.files, frozenset(general.tables)).units
        return self._narrow(roots, focus._replace(labels=labels, listed=listed))

    def identify(self, origin: Origin) -> tuple[str, ...]:
        """None of the two if the case is not from a Python file."""
        if path := self.files.own(origin.file):
            return _Case(self, origin, path).digests()
        if not origin.file or not origin.file.endswith(".py"):
            return ()
        used, possible = self._including(origin.file).identify(origin)
        # A file that pytest is given may hold the measured code too.
        is_workload = origin.tool != "pytest" or re.search("test|bench", os.path.basename(origin.file))
        return used if is_workload else "", possible


def _unwrap(function: Any) -> Any:
    return inspect.unwrap(getattr(function, "__func__", function))


def _variables(function: FunctionType) -> dict[str, object]:
    """What it has closed over, and its defaults, which often stand for the variables of their names."""
    code, defaults = function.__code__, function.__defaults__ or ()
    found = dict(zip(code.co_varnames[code.co_argcount - len(defaults) : code.co_argcount], defaults))
    found.update(function.__kwdefaults__ or {})
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):
            found[name] = cell.cell_contents
    return found


class _Case:
    def __init__(self, identifier: Identifier, origin: Origin, path: str) -> None:
        self._identifier, self._files, self._origin = identifier, identifier.files, origin
        self._module = scope_of(path)
        self._names = Names(self._files)
        self._focus = Focus(_CUSTOMS[origin.tool], labels=frozenset(origin.labels))
        self._code: list[str] = []
        self._doubts: list[str] = []
        self._tables: list[Unit] = []  # where its values come from
        self._values: list[tuple[str, object]] = []  # plain ones, each with its place
        self._has_unknown_value = False
        self._seen: set[int] = set()

    def _add_code(self, roots: list[Unit], variables: dict[str, object], hosts: Iterable[Unit] = ()) -> None:
        loops = frozenset(loop for root in roots for loop in code_places.loops_around(root))
        found = self._identifier.narrow(
            tuple(roots), self._focus._replace(hosts=frozenset(hosts), loops=loops)
        )
        self._code.append(found.code)
        self._doubts.append(found.doubts)
        self._tables += found.tables
        for name in sorted(found.supplied):
            self._add_value(name, variables.get(name, UNKNOWN))

    def _find(self, function: Any) -> list[Unit]:
        path = isinstance(function, FunctionType) and self._files.own(function.__globals__.get("__file__"))
        return code_places.find_function(path, function.__code__) if path else []

    def _add_value(self, place: str, value: Any, depth: int = 0) -> None:
        """Lists and dicts count as unknown, since cases may have changed them."""
        if type(value) in PLAIN:
            if str(value) not in self._focus.labels or self._origin.tool != "module":
                self._values.append((place, value))
        elif depth > _DEEPEST_VALUE:
            self._has_unknown_value = True
        elif isinstance(value, tuple):
            for index, item in enumerate(value):
                self._add_value(f"{place}[{index}]", item, depth + 1)
        elif isinstance(value, functools.partial):
            self._add_value(place, (value.func, value.args, *sorted(value.keywords.items())), depth + 1)
        elif inspect.isroutine(value) or inspect.isclass(value):
            self._add_callable(place, value)
        else:
            self._has_unknown_value = True
            self._add_class(type(value))

    def _add_class(self, value: type) -> None:
        module = inspect.getmodule(value)
        path = self._files.own(getattr(module, "__file__", None))
        if path and (roots := self._names.in_module(scope_of(path), (value.__qualname__.split(".")[0],))):
            self._add_code(roots, {})

    def _add_callable(self, place: str, value: Any) -> None:
        if id(value) in self._seen:
            return
        self._seen.add(id(value))
        if inspect.ismethod(value):
            self._add_value(place, value.__self__)
        function = _unwrap(value)
        if roots := self._find(function):
            self._add_code(roots, _variables(function))
            return
        # Another's, which it may name as it likes.
        self._doubts.append(f"{place} {getattr(value, '__name__', '')}")
        if inspect.isclass(value):
            self._add_class(value)
        elif getattr(function, "__closure__", None):
            self._has_unknown_value = True

    def _find_by_names(self) -> tuple[list[Unit], list[Unit]]:
        """The units of its function, and its classes."""
        first, *rest = self._origin.names
        units = self._names.in_module(self._module, (first,))
        roots, hosts = list(units), []
        for name in rest:
            classes = [base for unit in units if unit.members for base in self._names.bases(unit)]
            hosts += classes
            scopes = [read_effects(each.members) for each in classes if each.members]
            units = next((scope.named[name] for scope in scopes if name in scope.named), [])
            roots += units
        is_found = any(unit.nodes and unit.binds for unit in units)
        return roots if is_found else roots + self._made_otherwise(), hosts

    def _made_otherwise(self) -> list[Unit]:
        self._tables += self._module.units
        self._add_value("case", self._origin.function)
        return []

    def _add_named(self) -> None:
        roots, hosts = self._find_by_names()
        customs = self._focus.customs
        for name in self._module_names():
            if customs.used.fullmatch(name):
                roots += self._names.in_module(self._module, (name,))
            elif name in customs.tables:
                self._tables += self._module.named.get(name, [])
        for fixture in self._origin.fixtures:
            found = self._find(_unwrap(fixture))
            if any(unit.scope.owner and not unit.scope.is_class for unit in found):
                self._tables += scope_of(found[0].scope.path).units
                self._add_value("fixture", fixture)
            else:
                roots += found
        if self._origin.tool == "pytest":
            roots += self._read_conftests()
        self._add_code(roots, {}, hosts)

    def _module_names(self) -> list[str]:
        """With those that it may have from `import *`."""
        modules = self._files.imported_with(self._module.path) if "*" in self._module.named else []
        return sorted({name for scope in [self._module, *map(scope_of, modules)] for name in scope.named})

    def _read_conftests(self) -> list[Unit]:
        """Returns the statements that affect every test."""
        path = self._module.path
        conftests = [scope_of(each) for each in self._files.above(path, "conftest.py")]
        hooks = []
        for scope in [self._module, *conftests]:
            self._tables += scope.named.get("pytest_generate_tests", [])
            names = [name for name in scope.named if re.match("pytest_(?!generate_tests|addoption)", name)]
            hooks += [unit for name in names for unit in scope.named[name]]
            hooks += possible_effects(self._files, scope.path)
        self._doubts.append(_wide(self._files, frozenset(hooks)).digest)
        self._doubts += [
            hash_file(each) for name in _PYTEST_SETTINGS for each in self._files.above(path, name)
        ]
        return [unit for scope in conftests for unit in scope.effects]

    def _add_effects_of(self, makers: list[Scope]) -> None:
        """All cases are made before any is run, so these may bear on each."""
        units = [unit for scope in map(read_effects, makers) for unit in scope.effects + scope.side_effects]
        self._doubts.append(_wide(self._files, frozenset(units)).digest)

    def _add_made(self) -> None:
        place = self._origin.made_at
        path = place and self._files.own(place.file)
        roots = code_places.find_yield(path, place.code, place.line) if place and path else []
        self._add_effects_of([root.scope for root in roots] + code_places.bodies_of(self._module, "cases"))
        if place and roots:
            self._add_code(roots, place.variables)
            if not self._has_unknown_value:
                return
        # Such a value may have been made anywhere in cases(), and may hold functions.
        self._tables += self._names.in_module(self._module, ("cases",))
        known = len(self._values)
        self._add_value("case", self._origin.function)
        if roots:
            del self._values[known:]

    def _weigh_values(self) -> None:
        """A value is part of the code if that has it in so many words. Another may be the project's."""
        if not self._values and not self._has_unknown_value:
            return
        tables = _wide(self._files, frozenset(self._tables))
        for place, value in self._values:
            if ascii(value) in tables.constants:
                self._code.append(f"{place} {value!a}")
            elif isinstance(value, str) and os.sep in value:
                self._has_unknown_value = True
            else:
                self._doubts.append(f"{place} {value!a}")
        if self._has_unknown_value:
            self._doubts.append(tables.digest)

    def digests(self) -> tuple[str, str]:
        if self._origin.names:
            self._add_named()
        else:
            self._add_made()
        for index, value in enumerate(self._origin.values):
            self._add_value(f"parameter {index}", value)
        self._weigh_values()
        named = [file for label in self._origin.labels for file in self._files.named_in(label)]
        if self._origin.tool == "module":
            named += self._identifier.strays(self._module.path)
        self._doubts += sorted(set(map(hash_file, named)))
        code = digest(sorted(set(self._code)))
        version = self._origin.version
        return digest(["version", version]) if version is not None else code, digest([code, *self._doubts])


@functools.lru_cache(maxsize=None)
def load(listing: str) -> Identifier:
    """From matrix-run's list of the workload's files: for each its group, its name and its path."""
    with open(listing, "rb") as file:
        texts = os.fsdecode(file.read()).split("\0")
    groups: dict[str, dict[str, str]] = {"sent": {}, "suite": {}}
    for group, name, path in zip(texts[0::3], texts[1::3], texts[2::3]):
        groups[group][path] = name
    return Identifier(Files(groups["sent"], groups["suite"]))
