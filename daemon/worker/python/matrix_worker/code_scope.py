"""The statements of a module, a class or a function, and the names that each binds."""

from __future__ import annotations

import ast
import functools
from typing import Any, Iterable, Iterator, Sequence

from .code_reading import FUNCTIONS, Import, Reading, bound_by, chain_of, digest, imports_of, is_remark


class Unit:
    """A simple statement, a definition, one name of an import, or the head of a block."""

    def __init__(
        self, scope: Scope, nodes: Sequence[ast.AST], heads: tuple[Unit, ...], label: str = ""
    ) -> None:
        self.scope, self.nodes, self.label = scope, nodes, label
        self.heads = heads  # of the blocks that it is in
        self.position = len(scope.units)
        self.binds: set[str] = set()
        self.target: Import | None = None

    def part(self, nodes: Sequence[ast.AST]) -> Unit:
        """Some of its code, which is read where it stands."""
        part = Unit(self.scope, nodes, self.heads)
        part.position = self.position
        return part

    @functools.cached_property
    def members(self) -> Scope | None:
        """Of a class."""
        node = self.nodes[0] if self.nodes else None
        return (
            Scope(node.body, self.scope.path, self, is_class=True) if isinstance(node, ast.ClassDef) else None
        )

    @functools.cached_property
    def reading(self) -> Reading:
        """A class's is without its members."""
        if not self.members:
            return Reading(self.nodes)
        node: Any = self.nodes[0]
        return Reading([ast.Name(node.name, ast.Store()), *node.bases, *node.keywords, *node.decorator_list])

    @functools.cached_property
    def tables(self) -> Unit | None:
        return self.part(self.reading.tables) if self.reading.tables else None

    @functools.cached_property
    def digest(self) -> str:
        owner = self.scope.owner if self.scope.is_class else None
        labels = [*(owner.binds if owner else ()), *(head.label for head in self.heads), self.label]
        return digest([*labels, self.reading.digest])

    @functools.cached_property
    def marks(self) -> str | None:
        """The attribute that it sets on a function or a class."""
        node = self.nodes[0] if self.nodes else None
        chain = chain_of(node.targets[0]) if isinstance(node, ast.Assign) else ()
        owners = (
            [each for unit in self.scope.named.get(chain[0], []) for each in unit.nodes] if chain[1:] else []
        )
        return chain[-1] if any(isinstance(each, (*FUNCTIONS, ast.ClassDef)) for each in owners) else None

    @functools.cached_property
    def entries(self) -> dict[str, Unit]:
        """Of a dict, or a list of constants, that is given a name: each by the text of its key."""
        node = self.nodes[0] if self.nodes else None
        value = node.value if isinstance(node, (ast.Assign, ast.AnnAssign)) and self.binds else None
        rows: list[Sequence[Any]] = []
        if isinstance(value, ast.Dict):
            rows = list(zip(value.keys, value.values))
        elif isinstance(value, (ast.List, ast.Tuple)):
            rows = [[item] for item in value.elts]
        if not all(isinstance(row[0], ast.Constant) for row in rows):
            return {}
        return {str(row[0].value): self.part(row) for row in rows}


def _is_main_check(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Compare)
        and chain_of(node.left) == ("__name__",)
        and isinstance(node.ops[0], ast.Eq)
        and getattr(node.comparators[0], "value", None) == "__main__"
    )


def _blocks(node: Any) -> Iterator[tuple[str, list[ast.AST], list[ast.stmt]]]:
    """Each block of a compound statement, with a label and the code that decides whether it runs."""
    if isinstance(node, (ast.If, ast.While)):
        if not _is_main_check(node.test):
            yield type(node).__name__, [node.test], node.body
        yield "else", [node.test], node.orelse
    elif isinstance(node, ast.For):
        yield "loop", [node.target, node.iter], node.body + node.orelse
    elif isinstance(node, ast.With):
        yield "with", list(node.items), node.body
    elif isinstance(node, ast.Try):
        yield "try", [], node.body + node.orelse + node.finalbody
        for handler in node.handlers:
            yield "except", [handler.type] if handler.type else [], handler.body


class Scope:
    def __init__(
        self, body: Iterable[ast.AST], path: str, owner: Unit | None = None, *, is_class: bool = False
    ) -> None:
        self.path, self.owner, self.is_class = path, owner, is_class
        self.units: list[Unit] = []
        self.named: dict[str, list[Unit]] = {}  # those that bind or change each name, in their order
        self.supplied: set[str] = set()  # a function's parameters
        self.imports: list[ast.Import] = []
        # code_effects.py fills these.
        self.touched: dict[str, list[Unit]] = {}  # those that may change it
        self.effects: list[Unit] = []  # on other modules, and so on all code
        self.side_effects: list[Unit] = []  # those that may be such
        self.has_effects_read = False
        self._add_block(body, ())

    def _add(self, unit: Unit, names: Iterable[str]) -> Unit:
        self.units.append(unit)
        unit.binds = set(names)
        for name in unit.binds:
            self.named.setdefault(name, []).append(unit)
        return unit

    def _add_block(self, body: Iterable[ast.AST], heads: tuple[Unit, ...]) -> None:
        for node in body:
            if isinstance(node, ast.Import):
                self.imports.append(node)
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                for name, target, _ in imports_of(node):
                    self._add(Unit(self, [], heads, f"{name} {tuple(target)}"), [name]).target = target
            elif isinstance(node, (ast.If, ast.While, ast.For, ast.With, ast.Try)):
                for label, head, block in _blocks(node):
                    unit = self._add(Unit(self, head, heads, label), bound_by(head))
                    self._add_block(block, (*heads, unit))
            elif not is_remark(node):
                self._add(Unit(self, [node], heads), bound_by([node]))

    def has_own(self, name: str) -> bool:
        return name in self.supplied or any(name in unit.binds for unit in self.named.get(name, []))

    def reaching(self, name: str, user: Unit | None) -> list[Unit]:
        """The units that the name's value is due to, where `user` reads it; with None, at any time."""
        units = self.named.get(name, [])
        if user is None or (len(units) < 2 and not self.is_class):
            return units
        start, end = 0, len(units)
        for index, unit in enumerate(units):
            if name not in unit.binds or unit.target:
                continue
            if unit.position >= user.position:
                end = index
                break
            if user.heads[: len(unit.heads)] == unit.heads or unit in user.heads:
                start = index
        return units[start:end] or ([] if self.is_class else units)
