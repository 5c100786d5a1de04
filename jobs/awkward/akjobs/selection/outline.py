"""A Python module as its functions and its other statements, without what has no effect when it runs."""

from __future__ import annotations

import ast
import difflib
from typing import Iterator, NamedTuple, Union

from .change import Code

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")


class Line(NamedTuple):
    """A statement without its blocks."""

    text: str
    numbers: range


class Statement(NamedTuple):
    """One that runs when the module is imported."""

    owner: str  # the class that it is in, or ""
    binds: str  # the one name that it gives a value; "*" for all of a module's; "" if it does more
    text: str


def _is_idle(node: ast.AST) -> bool:
    if isinstance(node, ast.If):
        return ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING") and not node.orelse
    if isinstance(node, ast.ImportFrom):
        return node.module == "__future__"
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


class _Untyped(ast.NodeTransformer):
    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        """One without a value stays, since it can be a field."""
        value = node.value or ast.copy_location(ast.Constant(...), node)
        return ast.copy_location(ast.Assign([node.target], value), node)


def _blocks(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    for block in _BLOCKS:
        yield from ((block, child) for child in getattr(node, block, []) if not _is_idle(child))


def _is_declaration(node: Function) -> bool:
    is_marked = any(ast.unparse(it).endswith(("overload", "abstractmethod")) for it in node.decorator_list)
    return is_marked and all(map(_is_idle, node.body))


def _head(node: ast.AST) -> list[object]:
    fields = [value for name, value in ast.iter_fields(node) if name not in _BLOCKS]
    return [it for value in fields for it in (value if isinstance(value, list) else [value])]


def _text(node: ast.AST) -> str:
    parts = [ast.dump(it) if isinstance(it, ast.AST) else repr(it) for it in _head(node)]
    return " ".join([type(node).__name__, *parts])


def _lines(node: ast.AST, place: str = "") -> Iterator[Line]:
    inner = [it for part in _head(node) if isinstance(part, ast.AST) for it in ast.walk(part)]
    starts = [it.lineno for it in [node, *inner] if hasattr(it, "lineno")]
    ends = [it.end_lineno for it in inner if hasattr(it, "end_lineno")]
    yield Line(place + _text(node), range(min(starts), max(starts + ends) + 1))
    for block, child in _blocks(node):
        yield from _lines(child, f"{place}{block} ")


def names_in(node: ast.AST) -> tuple[set[str], set[str]]:
    """The names that it uses bare, and those that it uses after a dot, in a string or in an import."""
    bare, indirect = set(), set()
    for it in ast.walk(node):
        if isinstance(it, ast.Name) and not isinstance(it.ctx, ast.Store):
            bare.add(it.id)
        elif isinstance(it, ast.Attribute):
            indirect.add(it.attr)
        elif isinstance(it, ast.alias):
            indirect.add(it.name)
        elif isinstance(it, ast.Constant) and isinstance(it.value, str):
            indirect.add(it.value)
    return bare, indirect


class Outline:
    def __init__(self, file: str, source: str) -> None:
        self.file = file
        self.functions: dict[str, list[Function]] = {}  # a property's setter has its getter's name
        self.classes: set[str] = set()
        self.statements: dict[Statement, ast.AST] = {}
        self._add(_Untyped().visit(ast.parse(source.lstrip("\ufeff"))), "", "")

    def _add(self, parent: ast.AST, owner: str, place: str) -> None:
        for block, node in _blocks(parent):
            within = f"{place}{block} "
            if isinstance(node, _FUNCTIONS):
                if not _is_declaration(node):
                    self.functions.setdefault(f"{owner}.{node.name}".lstrip("."), []).append(node)
            elif isinstance(node, ast.ClassDef):
                name = f"{owner}.{node.name}".lstrip(".")
                self.classes.add(name)
                self.statements[Statement(name, "", _text(node))] = node
                self._add(node, name, "")
            elif isinstance(node, (ast.Import, ast.ImportFrom)):
                for alias in node.names:
                    name = (alias.asname or alias.name).partition(".")[0]
                    origin = f"{getattr(node, 'level', '')} {getattr(node, 'module', '')} {alias.name}"
                    self.statements[Statement(owner, name, within + origin)] = node
            else:
                targets = getattr(node, "targets", [])
                name = getattr(targets[0], "id", "") if len(targets) == 1 else ""
                self.statements[Statement(owner, name, within + _text(node))] = node
                self._add(node, owner, within)

    def imported(self) -> set[str]:
        return {
            it.binds for it, node in self.statements.items() if isinstance(node, (ast.Import, ast.ImportFrom))
        }

    def used_on_import(self) -> set[str]:
        """The names, of either kind, in statements, decorators and default values."""
        nodes = [it for it in self.statements.values() if not isinstance(it, (ast.Import, ast.ImportFrom))]
        nodes += [it for functions in self.functions.values() for it in functions]
        parts = [part for node in nodes for part in _head(node) if isinstance(part, ast.AST)]
        exported = {
            id(getattr(node, "value", None)) for it, node in self.statements.items() if it.binds == "__all__"
        }
        return {
            name for part in parts if id(part) not in exported for names in names_in(part) for name in names
        }

    def exported(self) -> set[str]:
        lists = [node for it, node in self.statements.items() if it.binds == "__all__"]
        return {name for node in lists for name in names_in(node)[1]}

    def decorators(self, name: str) -> list[str]:
        return [ast.unparse(it) for function in self.functions[name] for it in function.decorator_list]

    def defaults(self, name: str) -> dict[str, str]:
        """By parameter."""
        pairs: list[tuple[ast.arg, ast.expr | None]] = []
        for it in (function.args for function in self.functions.get(name, [])):
            pairs += zip(reversed(it.posonlyargs + it.args), reversed(it.defaults))
            pairs += zip(it.kwonlyargs, it.kw_defaults)
        return {parameter.arg: ast.dump(value) for parameter, value in pairs if value}

    def lines(self, name: str) -> list[Line]:
        return [line for function in self.functions.get(name, []) for line in _lines(function)]

    def code(self, name: str, changed: tuple[int, ...] = ()) -> list[Code]:
        return [
            Code(
                self.file,
                min(it.lineno for it in [node, *node.decorator_list]),
                node.end_lineno or 0,
                changed,
            )
            for node in self.functions[name]
        ]


def changed_lines(old: list[Line], new: list[Line]) -> tuple[int, ...]:
    """Of a function's body: none if only its first line differs. A removal shows in its neighbours."""
    matcher = difflib.SequenceMatcher(None, [it.text for it in old], [it.text for it in new], autojunk=False)
    changed: list[Line] = []
    for kind, _, _, start, end in matcher.get_opcodes():
        if kind != "equal":
            changed += new[start:end] or new[max(start - 1, 0) : end + 1]
    body = [it for it in changed if not it.text.startswith(("FunctionDef", "AsyncFunctionDef"))]
    return tuple(sorted({number for it in body for number in it.numbers}))
