"""Finds the statements of a module that may affect all code, though they look like plain definitions.

`POOL = lib.configure(4)` cannot be told from `TABLE = lib.make(4)`. So any call counts that leads out of the
workload, other than into a library that is known to do nothing but give a result.
"""

from __future__ import annotations

import ast
import functools
from typing import Any, Iterable

from .code_effects import is_harmless, root_of
from .code_files import Files, parse, scope_of
from .code_names import Names
from .code_reading import Chain, Import, Locals, body_of, bound_by, chain_of, parameters_of, walk_own
from .code_scope import Scope, Unit

_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")


class _Search:
    def __init__(self, files: Files, home: Scope) -> None:
        self._files, self._home = files, home
        self._seen: set[tuple[Unit, Chain]] = set()

    def _import_acts(self, scope: Scope, target: Import, attributes: Chain) -> bool:
        whole = Import(target.level, target.path + attributes)
        if not self._files.start_of(whole, scope.path)[0]:
            return not is_harmless(whole)
        units = Names(self._files).imported(whole, scope.path)
        return any(self._unit_acts(unit, attributes) for unit in units)

    def _unit_acts(self, unit: Unit, attributes: Chain) -> bool:
        """When what it defines is called, or a method of that."""
        if not unit.binds or (unit, attributes) in self._seen:
            return False
        self._seen.add((unit, attributes))
        if unit.target:
            return self._import_acts(unit.scope, unit.target, attributes)
        module = scope_of(unit.scope.path)
        if unit.members:
            names = (*_CONSTRUCTORS, *attributes[-1:])
            methods = [each for name in names for each in unit.members.named.get(name, [])]
            return any(self._unit_acts(each, ()) for each in methods)
        node: Any = unit.nodes[0]
        if isinstance(node, ast.FunctionDef):
            parameters = dict.fromkeys(each.arg for each in parameters_of(node))
            return self.acts(module, body_of(node), {**bound_by(body_of(node)), **parameters})
        alias = chain_of(getattr(node, "value", node))
        return (
            self._name_acts(module, alias + attributes[-1:], {})
            if alias
            else self.acts(module, unit.nodes, {})
        )

    def _name_acts(self, scope: Scope, chain: Chain, own: Locals) -> bool:
        if chain[0] in own:
            target = own[chain[0]]
            return target is not None and self._import_acts(scope, target, chain[1:])
        return any(self._unit_acts(unit, chain[1:]) for unit in Names(self._files).in_module(scope, chain))

    def acts(self, scope: Scope, nodes: Iterable[ast.AST], own: Locals) -> bool:
        """`own` has the names of the function that they are in. At home, code_effects.py sees stores."""
        is_away = scope is not self._home
        for node in walk_own(nodes):
            chain: Chain = ()
            if isinstance(node, ast.Call):
                chain = chain_of(node.func)
            elif isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
                chain = root_of(node), "set"
                if is_away and chain[0] and chain[0] not in own:
                    return True
            elif isinstance(node, ast.Global) and is_away:
                return True
            if chain and self._name_acts(scope, chain, own):
                return True
        return False


def _idle_imports(scope: Scope) -> list[Unit]:
    """A module that is imported and never named may be there for what that does."""
    chains = set(map(chain_of, ast.walk(parse(scope.path))))
    return [
        Unit(scope, [], (), f"import {alias.name}")
        for node in scope.imports
        for alias in node.names
        if tuple((alias.asname or alias.name).split(".")) not in chains
        and not is_harmless(Import(0, tuple(alias.name.split("."))))
    ]


@functools.lru_cache(maxsize=None)
def possible_effects(files: Files, path: str) -> list[Unit]:
    scope = scope_of(path)
    acting = [unit for unit in scope.units if _Search(files, scope).acts(scope, unit.nodes, {})]
    return scope.side_effects + acting + _idle_imports(scope)
