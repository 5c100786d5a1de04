"""Finds the statements that a name stands for, through scopes and through the workload's own imports."""

from __future__ import annotations

import builtins
import os
from typing import Any, Iterator

from .code_effects import read_effects
from .code_files import Files, scope_of
from .code_reading import Chain, Import, chain_of
from .code_scope import Scope, Unit


class Names:
    def __init__(self, files: Files) -> None:
        self._files = files
        self.supplied: set[str] = set()  # the parameters that were asked for
        self.doubts: list[Unit] = []  # those that may bear on the names that were asked for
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
