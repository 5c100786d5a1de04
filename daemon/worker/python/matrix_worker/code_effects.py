"""Finds what the statements of a scope change, besides the names that they bind."""

from __future__ import annotations

import ast
import builtins
import re
from typing import Any, Iterable

from .code_reading import Chain, Import, body_of, bound_by, chain_of, parameters_of, walk_own
from .code_scope import Scope, Unit

_HARMLESS = frozenset(["importorskip", "skip", "print"])
_REGISTERS = re.compile("regist|mixin|overload|implement|dispatch|hook|connect")
_CHANGES = re.compile(
    r"_*(set|use|enable|disable|init|config|configure|update|pop|put|patch|start|nice|chdir|enter|regist[a-z]*)"
    r"($|[_A-Z])|set(default|err|[a-z]*(limit|interval|size))$|putenv$|(.*_)?seed$"
)
# Their functions only give a result, or change their arguments, unless their names say otherwise.
_LIBRARIES = """
    abc argparse array ast asyncio base64 binascii bisect bz2 cmath codecs collections contextlib copy csv
    dataclasses datetime decimal difflib enum fnmatch fractions functools gc glob gzip hashlib heapq html
    inspect io itertools json logging lzma math operator os pathlib pickle platform queue random re secrets
    shutil sqlite3 statistics string struct subprocess sys tempfile textwrap threading time timeit types
    typing unicodedata unittest urllib uuid warnings weakref xml zlib
    asv_runner cupy jax numba numpy pandas pytest scipy torch triton
""".split()  # noqa: SIM905


def is_harmless(callee: Import) -> bool:
    """Whether calling it leaves alone all but its arguments."""
    if callee.level or callee.path[0] not in _LIBRARIES:
        return callee.path[-1].startswith(("is_", "has_"))
    return not _CHANGES.match(callee.path[-1])


def root_of(node: ast.AST) -> str:
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


class _Changes:
    """What some code changes when it runs, with the scope's own functions that it calls."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._called: set[ast.AST] = set()
        self.names: set[str] = set()
        self.possible_names: set[str] = set()
        self.is_general = False  # it changes another module's state
        self.may_be_general = False

    def _definitions(self, name: str) -> list[Unit]:
        scope = self._scope
        while scope.owner and not scope.has_own(name):
            scope = scope.owner.scope
        return [unit for unit in scope.named.get(name, []) if name in unit.binds]

    def _import_of(self, name: str, own: dict[str, Any]) -> Import | None:
        targets = [own[name]] if name in own else [unit.target for unit in self._definitions(name)]
        return next(filter(None, targets), None)

    def _is_imported(self, name: str, own: dict[str, Any]) -> bool:
        return self._import_of(name, own) is not None

    def _is_harmless(self, callee: Chain, own: dict[str, Any]) -> bool:
        target = self._import_of(callee[0], own) if callee else None
        return target is not None and is_harmless(Import(target.level, target.path + callee[1:]))

    def _shared_with(self, name: str) -> set[str]:
        """The names whose objects it may stand for, as after `rows = ROWS` or in `for rows in TABLES`."""
        nodes = [each for unit in self._definitions(name) for each in walk_own(unit.nodes)]
        if any(isinstance(each, (ast.Call, ast.BinOp, ast.comprehension)) for each in nodes):
            return set()
        read = {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)}
        return {each for each in read if not self._is_setting(each)}

    def _is_setting(self, name: str) -> bool:
        """Whether a call that is given it can hardly be about it."""
        values = (getattr(node, "value", None) for unit in self._definitions(name) for node in unit.nodes)
        return all(isinstance(value, (ast.Constant, ast.BinOp)) for value in values)

    def _change(self, name: str, own: dict[str, Any]) -> None:
        """A known library's seed or setting is for the code that names it. The environment is for all."""
        target = self._import_of(name, own)
        if target and (target.level or target.path[0] not in _LIBRARIES or target.path[0] == "os"):
            self.is_general = True
        elif name not in own:
            self.names.add(name)
            self.possible_names |= self._shared_with(name)
        self.may_be_general |= target is not None

    def _functions(self, callee: ast.AST, own: dict[str, Any]) -> list[ast.AST]:
        units = self._definitions(callee.id) if isinstance(callee, ast.Name) and callee.id not in own else []
        return [node for unit in units for node in unit.nodes if isinstance(node, ast.FunctionDef)]

    def add_call_of(self, function: Any) -> bool:
        """Returns whether it may change its arguments."""
        if function in self._called:
            return False
        self._called.add(function)
        parameters = {each.arg for each in parameters_of(function)}
        roots = self.add(body_of(function), {**bound_by(body_of(function)), **dict.fromkeys(parameters)})
        for node in ast.walk(function):
            if isinstance(node, ast.Global):
                self.names.update(node.names)
            elif isinstance(node, ast.FunctionDef):  # as a decorator's maker has
                self.add_call_of(node)
        return not parameters.isdisjoint(roots)

    def _add_statement(self, call: ast.Call, own: dict[str, Any]) -> list[str]:
        """A call whose result is dropped is made for its effect. Returns what it may change."""
        root = root_of(call.func)
        given = [root_of(each) for each in [*call.args, *(keyword.value for keyword in call.keywords)]]
        subjects = [name for name in given if name in own or not self._is_setting(name)]
        functions = self._functions(call.func, own)
        if functions:
            self.possible_names.update(name for name in subjects if name not in own)
            subjects = subjects if [each for each in functions if self.add_call_of(each)] else []
        elif root == "setattr":
            self.possible_names.update(given[:1])
            self.is_general = self.is_general or any(self._is_imported(name, own) for name in given[:1])
            return given[:1]
        elif not _HARMLESS.isdisjoint(chain_of(call.func)[-1:]):
            return []
        elif subjects and self._is_imported(root, own):
            self.may_be_general |= not self._is_harmless(chain_of(call.func), own)
        elif root not in own and not self._definitions(root):
            self.may_be_general |= not isinstance(getattr(builtins, root, None), type)
        else:
            self._change(root, own)
        self.names.update(name for name in subjects if name not in own)
        return [root, *subjects]

    def _add_by_the_way(self, callee: ast.AST, given: list[ast.expr], own: dict[str, Any]) -> None:
        """A call that is made for its result may also fill a cache or a register."""
        if isinstance(callee, ast.Attribute) and _CHANGES.match(callee.attr):
            self.possible_names.add(root_of(callee))
        target = self._import_of(root_of(callee), own)
        self.may_be_general |= bool(target and _CHANGES.match((target.path + chain_of(callee)[1:])[-1]))
        for function in self._functions(callee, own):
            further = _Changes(self._scope)
            further._called = set(self._called)
            if further.add_call_of(function):
                self.possible_names.update(map(root_of, given))
            self.possible_names |= further.names | further.possible_names

    def add(self, nodes: Iterable[ast.AST], own: dict[str, Any]) -> set[str]:
        """`own` has the names of the function that they are in. Returns all that it finds changed."""
        roots: set[str] = set()
        for node in walk_own(nodes):
            if isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
                roots.add(root_of(node))
                self._change(root_of(node), own)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                roots.update(self._add_statement(node.value, own))
            elif isinstance(node, ast.Call) and not self._called:
                self._add_by_the_way(node.func, node.args, own)
            elif isinstance(node, (ast.FunctionDef, ast.ClassDef)) and not self._called:
                for decorator in node.decorator_list:
                    self._add_decorator(getattr(decorator, "func", decorator), own)
        return roots

    def _add_decorator(self, callee: ast.AST, own: dict[str, Any]) -> None:
        """One that is a function's attribute adds to that function, as singledispatch's does."""
        self._add_by_the_way(callee, [], own)
        root = root_of(callee)
        if self._is_imported(root, own):
            self.may_be_general |= bool(_REGISTERS.search(".".join(chain_of(callee))))
        elif isinstance(callee, ast.Attribute):
            is_function = self._functions(ast.Name(root, ast.Load()), own)
            (self.names if is_function else self.possible_names).add(root)


def read_effects(scope: Scope) -> Scope:
    if scope.has_effects_read:
        return scope
    scope.has_effects_read = True
    for unit in scope.units:
        changes = _Changes(scope)
        changes.add(unit.nodes, {})
        for name in changes.names - unit.binds:
            scope.named[name] = sorted([*scope.named.get(name, []), unit], key=lambda each: each.position)
        for name in changes.possible_names:
            scope.touched.setdefault(name, []).append(unit)
        reaches_out = scope.owner and not all(map(scope.has_own, changes.names))
        if changes.is_general:
            scope.effects.append(unit)
        elif changes.may_be_general or reaches_out or (unit.binds == {"_"} and not unit.label):
            scope.side_effects.append(unit)
        if unit.members:
            scope.side_effects += read_effects(unit.members).effects + unit.members.side_effects
    return scope
