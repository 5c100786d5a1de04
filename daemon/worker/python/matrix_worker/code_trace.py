"""Follows names from a case's own code to all of the workload's code that it uses.

What it surely uses is its `code`. What it may use, as through a name that it computes, is left in `doubts`,
and the lists of parameters in `tables`. A wide trace, which tells none of them apart, reads those.
"""

from __future__ import annotations

import functools
import re
from typing import Any, Iterable, NamedTuple, Pattern

from .code_calls import possible_effects
from .code_effects import read_effects
from .code_files import Files, scope_of
from .code_names import Names
from .code_reading import chain_of
from .code_scope import Scope, Unit

_DUNDER = re.compile(r"__\w+__")
_PLAIN_BASES = ("object", "ABC", "TestCase")


class Customs(NamedTuple):
    """The names that a tool gives a meaning to, in a module or a class of benchmarks."""

    benchmarks: Pattern[str]
    used: Pattern[str]  # it calls or reads them for every case
    tables: tuple[str, ...] = ()


class _Uses:
    """What a unit names. That is the same for every trace."""

    def __init__(self, files: Files, unit: Unit) -> None:
        reading, names = unit.reading, Names(files)
        found = [(chain[0], list(names.at(unit, chain, later=later))) for chain, later in reading.names]
        found += [("", names.imported(target, unit.scope.path)) for target in reading.imported]
        self.units = {each for _, units in found for each in units}
        self.groups = [units for _, units in found if len(units) > 1]
        self.looped: dict[Unit, list[str]] = {}  # the variables that it takes from each loop
        for name, units in found:
            for loop in (each for each in units if each.label == "loop"):
                self.looped.setdefault(loop, []).append(name)
        self.doubts, self.supplied = set(names.doubts), names.supplied
        self.texts = [value for value in reading.constants if isinstance(value, str)]
        self.attributes = reading.attributes.union(self.texts)
        self.files = {file for text in self.texts for file in files.named_in(text)}


_uses = functools.lru_cache(maxsize=None)(_Uses)


class Focus(NamedTuple):
    """What sets one case apart from the others that its code serves."""

    customs: Customs
    hosts: frozenset[Unit] = frozenset()  # the classes of its benchmark, of which it uses only a part
    loops: frozenset[Unit] = frozenset()  # those that made it, among other cases
    labels: frozenset[str] = frozenset()  # its axes' values
    listed: frozenset[Unit] = frozenset()  # what its tables are made of


class Trace:
    def __init__(self, files: Files, roots: Iterable[Unit], focus: Focus | None = None) -> None:
        """Without a focus it is wide."""
        self._files, self._focus = files, focus
        self._queue = list(roots)
        self._modules: set[str] = set()
        self._attributes: set[str] = set()
        self._unmentioned: dict[str, list[Unit]] = {}
        self._helpers: list[Unit] = []  # the members of its hosts that are no benchmarks
        self._searches: set[str] = set()
        self.code: set[Unit] = set()
        self.lines: set[str] = set()
        self.tables: list[Unit] = []
        self.doubts: list[Unit] = []
        self.supplied: set[str] = set()  # the variables whose values are known only as it runs
        self.keys: set[str] = set()  # the labels that would make a difference to it
        self.files: set[str] = set()  # that it may use as they are
        while self._queue:
            self._visit(self._queue.pop())
            if not focus:
                self._queue += self.doubts + self.tables
                del self.doubts[:], self.tables[:]
        if "class" in self._searches:
            self.doubts += self._helpers

    def _add(self, units: Iterable[Unit]) -> None:
        """Where several statements make one value, their order counts."""
        found = list(dict.fromkeys(units))
        self._queue += found
        plain = [unit for unit in found if unit.nodes and not unit.label and not unit.entries]
        plain = [unit for unit in plain if not self._is_table(unit)]
        if len(plain) > 1:
            self.lines.add(" ".join(unit.digest for unit in plain))

    def _is_table(self, unit: Unit) -> bool:
        if not self._focus:
            return False
        return unit in self._focus.loops or unit.marks in self._focus.customs.tables

    def _own_entries(self, unit: Unit) -> list[Unit]:
        """Of a dict with an entry for each value of an axis, or of the list of those values."""
        if not self._focus or not unit.entries:
            return []
        self.keys.update(unit.entries)
        entries = [unit.entries[label] for label in self._focus.labels if label in unit.entries]
        return [entry for entry in entries if len(entry.nodes) > 1 or unit in self._focus.listed]

    def _visit(self, unit: Unit) -> None:
        if unit in self.code:
            return
        self._queue += unit.heads
        if self._is_table(unit):
            self.tables.append(unit)
            return
        self.code.add(unit)
        self._enter(unit.scope.path)
        if entries := self._own_entries(unit):
            self._queue += entries
            self.doubts.append(unit)
            return
        self.lines.add(unit.digest)
        self._read(unit)
        if unit.members:
            self._add_members(unit, read_effects(unit.members))

    def _enter(self, path: str) -> None:
        if path in self._modules:
            return
        self._modules.add(path)
        self._add(scope_of(path).effects)
        for module in self._files.imported_with(path):
            self.doubts += scope_of(module).effects + possible_effects(self._files, module)
        for module in self._files.above(path, "__init__.py"):
            self._enter(module)
        for module, is_for_effects in self._files.imports(path):
            if is_for_effects:
                self._enter(module)

    def _read(self, unit: Unit) -> None:
        reading, path, uses = unit.reading, unit.scope.path, _uses(self._files, unit)
        self._queue += uses.units
        for group in uses.groups:
            self._add(group)
        self.doubts += uses.doubts
        self.supplied |= uses.supplied
        if self._focus:
            self.supplied.update(name for loop in self._focus.loops for name in uses.looped.get(loop, []))
        self._mention(uses.attributes)
        self.files |= uses.files
        self.tables += filter(None, [unit.tables])
        self._searches |= reading.searches
        if "all" in reading.searches:
            self.files |= self._files.modules
        if "module" in reading.searches:
            self.doubts += scope_of(path).units
        if "fixtures" in reading.searches:
            self._add_fixtures(path, uses.texts)

    def _add_fixtures(self, path: str, names: list[str]) -> None:
        for scope in map(scope_of, [path, *self._files.above(path, "conftest.py")]):
            self.doubts += [unit for unit in scope.units if "fixture" in unit.reading.attributes]
            self._queue += [unit for name in names for unit in scope.named.get(name, [])]

    def _mention(self, names: set[str]) -> None:
        """Whose attribute it is cannot be told, so it stands for that member of every class."""
        for name in names - self._attributes:
            self._attributes.add(name)
            self._use_member(name, self._unmentioned.pop(name, []))

    def _use_member(self, name: str, units: list[Unit]) -> None:
        if self._focus and name in self._focus.customs.tables:
            self.doubts += units
        else:
            self._queue += units

    def _add_members(self, owner: Unit, members: Scope) -> None:
        if not self._focus:
            self._queue += members.units
            return
        customs, is_host = self._focus.customs, owner in self._focus.hosts
        for name, units in members.named.items():
            is_benchmark = customs.benchmarks.match(name)
            if not (is_host or is_benchmark) or customs.used.fullmatch(name) or _DUNDER.fullmatch(name):
                self._add(units)
                continue
            if name in customs.tables:
                self.tables += units
            elif not is_benchmark:
                (self.doubts if self._has_foreign_base(owner) else self._helpers).extend(units)
            if name in self._attributes:
                self._use_member(name, units)
            else:
                self._unmentioned.setdefault(name, []).extend(units)

    def _has_foreign_base(self, owner: Unit) -> bool:
        """It may call or read any member."""
        node: Any = owner.nodes[0]
        chains = [chain for chain in map(chain_of, node.bases) if chain and chain[-1] not in _PLAIN_BASES]
        names = Names(self._files)
        return any(not any(unit.members for unit in names.at(owner, chain)) for chain in chains)
