"""Follows names from a case's own code to all of the workload's code that it uses.

What it surely uses is its `code`. What it may use, as through a name that it computes, is left in `doubts`,
and the lists of parameters in `tables`. A wide trace, which tells none of them apart, reads those.
"""

from __future__ import annotations

import builtins
import os
import re
from typing import Any, Iterable, Iterator, NamedTuple, Pattern

from .code_effects import read_effects
from .code_files import Files, scope_of
from .code_reading import Chain, Import, chain_of
from .code_scope import Scope, Unit

_DUNDER = re.compile(r"__\w+__")
_PLAIN_BASES = ("object", "ABC", "TestCase")


class Customs(NamedTuple):
    """The names that a tool gives a meaning to, in a module or a class of benchmarks."""

    benchmarks: Pattern[str]
    used: Pattern[str]  # it calls or reads them for every case
    tables: tuple[str, ...] = ()


class Names:
    """Finds the units that a name stands for."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.supplied: set[str] = set()  # the parameters that were asked for
        self.doubts: list[Unit] = []
        self._seen: set[tuple[str, Chain]] = set()

    def at(self, user: Unit, chain: Chain, *, later: bool = False) -> Iterator[Unit]:
        scope, place = user.scope, None if later else user
        while scope.owner:
            if place or not scope.is_class:
                units = read_effects(scope).reaching(chain[0], place)
                yield from self._follow(scope, units, chain)
                if chain[0] in scope.supplied:
                    self.supplied.add(chain[0])
                if chain[0] in scope.supplied or any(chain[0] in unit.binds for unit in units):
                    return
            place = scope.owner if place and scope.is_class else None
            scope = scope.owner.scope
        yield from self.in_module(scope, chain, place)

    def in_module(self, scope: Scope, chain: Chain, user: Unit | None = None) -> list[Unit]:
        found = list(self._follow(scope, scope.reaching(chain[0], user), chain))
        if any(chain[0] in unit.binds for unit in scope.named.get(chain[0], [])):
            return found
        foreign = []
        for star in scope.named.get("*", []):
            assert star.target
            module = Import(star.target.level, star.target.path[:-1])
            found += self.imported(Import(module.level, module.path + chain), scope.path)
            if not self._is_own(module, scope.path):
                foreign.append(star)
        return found or ([] if hasattr(builtins, chain[0]) else foreign)

    def _is_own(self, module: Import, importer: str) -> bool:
        stem, rest = self._files.start_of(module, importer)
        return bool(stem and self._files.module_at(os.path.join(stem, *rest)))

    def _follow(self, scope: Scope, units: list[Unit], chain: Chain) -> Iterator[Unit]:
        """An import from the workload's own files says nothing, so that code can move between them."""
        self.doubts += scope.touched.get(chain[0], [])
        for unit in units:
            if not unit.target:
                yield unit
                continue
            found = self.imported(Import(unit.target.level, unit.target.path + chain[1:]), scope.path)
            yield from found
            yield from unit.heads if found and unit.target.path[-1] == chain[0] else [unit]

    def imported(self, target: Import, importer: str) -> list[Unit]:
        stem, rest = self._files.start_of(target, importer)
        if not stem or (stem, rest) in self._seen:
            return []
        self._seen.add((stem, rest))
        found: list[Unit] = []
        for end in range(len(rest) + 1):
            path = self._files.module_at(os.path.join(stem, *rest[:end]))
            if path and end == len(rest):
                self.doubts += scope_of(path).units
            elif path:
                found += self.in_module(scope_of(path), rest[end:])
        self._seen.remove((stem, rest))
        return found

    def bases(self, unit: Unit) -> list[Unit]:
        """A class, and all that it inherits from in the workload's files."""
        classes = [unit]
        for each in classes:
            node: Any = each.nodes[0]
            for chain in filter(None, (chain_of(getattr(base, "func", base)) for base in node.bases)):
                classes += [base for base in self.at(each, chain) if base.members and base not in classes]
        return classes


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
        self._names = Names(files)
        self._queue = list(roots)
        self._modules: set[str] = set()
        self._attributes: set[str] = set()
        self._unmentioned: dict[str, list[Unit]] = {}
        self._helpers: list[Unit] = []  # the members of its hosts that are no benchmarks
        self._searches: set[str] = set()
        self.code: set[Unit] = set()
        self.lines: set[str] = set()
        self.tables: list[Unit] = []
        self.doubts, self.supplied = self._names.doubts, self._names.supplied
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
            self.doubts += scope_of(module).effects + scope_of(module).side_effects
        for module in self._files.above(path, "__init__.py"):
            self._enter(module)
        for module, is_for_effects in self._files.imports(path):
            if is_for_effects:
                self._enter(module)

    def _read(self, unit: Unit) -> None:
        reading, path = unit.reading, unit.scope.path
        for chain, later in reading.names:
            found = list(self._names.at(unit, chain, later=later))
            if self._focus and not self._focus.loops.isdisjoint(found):
                self.supplied.add(chain[0])
            self._add(found)
        for target in reading.imported:
            self._add(self._names.imported(target, path))
        texts = [value for value in reading.constants if isinstance(value, str)]
        self._mention(reading.attributes.union(texts))
        self.files.update(file for text in texts for file in self._files.named_in(text))
        self.tables += filter(None, [unit.tables])
        self._searches |= reading.searches
        if "all" in reading.searches:
            self.files |= self._files.modules
        if "module" in reading.searches:
            self.doubts += scope_of(path).units
        if "fixtures" in reading.searches:
            self._add_fixtures(path, texts)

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
        return any(not any(unit.members for unit in self._names.at(owner, chain)) for chain in chains)
