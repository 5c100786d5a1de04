"""Reads a piece of Python: what it says, whatever its layout and the version of Python, and what it names."""

from __future__ import annotations

import ast
import hashlib
import re
from typing import Any, Dict, Iterable, Iterator, NamedTuple, Optional, Tuple

Chain = Tuple[str, ...]  # a name and its attributes

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

_LISTS_CASES = re.compile(r"parameteri[sz]e|parametri[sz]e|skip_for_params|skip_params_if")
_UNSAID = frozenset(["ctx", "kind", "type_comment", "lineno", "str"])


class Import(NamedTuple):
    level: int  # its leading dots
    path: Chain  # of what it binds


Locals = Dict[str, Optional[Import]]


def digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode("utf-8", "backslashreplace")).hexdigest()


def imports_of(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Import, Import]]:
    """Each name that it binds, what that stands for, and all that is imported for it."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            whole = Import(node.level, (*filter(None, (node.module or "").split(".")), alias.name))
            yield alias.asname or alias.name, whole, whole
        else:
            whole = Import(0, tuple(alias.name.split(".")))
            yield alias.asname or whole.path[0], whole if alias.asname else Import(0, whole.path[:1]), whole


def chain_of(node: ast.AST) -> Chain:
    """Empty unless it is a name with or without attributes."""
    if isinstance(node, ast.Attribute):
        start = chain_of(node.value)
        return start and (*start, node.attr)
    return (node.id,) if isinstance(node, ast.Name) else ()


def walk_own(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Stays out of the functions and classes among them."""
    stack = list(nodes)
    while stack:
        node = stack.pop()
        yield node
        if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            stack.extend(ast.iter_child_nodes(node))


def bound_by(nodes: Iterable[ast.AST]) -> Locals:
    bound: Locals = {}
    outer: list[str] = []
    private: set[ast.AST] = set()
    for node in walk_own(nodes):
        if isinstance(node, ast.comprehension):
            private.update(ast.walk(node.target))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in private:
            bound.setdefault(node.id, None)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            bound.setdefault(node.name, None)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            bound.update((name, target) for name, target, _ in imports_of(node))
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            outer += node.names
    return {name: target for name, target in bound.items() if name not in outer}


def body_of(function: Any) -> list[ast.AST]:
    return function.body if isinstance(function.body, list) else [function.body]


def parameters_of(function: Any) -> list[ast.arg]:
    args = function.args
    return [*args.posonlyargs, *args.args, *args.kwonlyargs, *filter(None, [args.vararg, args.kwarg])]


def is_remark(node: object) -> bool:
    """A docstring, or the like that does nothing."""
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _last_name(node: ast.AST) -> str:
    return "".join(chain_of(node)[-1:])


def _is_own_object(node: ast.AST) -> bool:
    return chain_of(node) in (("self",), ("cls",), ("self", "__class__")) or (
        isinstance(node, ast.Call) and chain_of(node.func) == ("type",)
    )


class Reading:
    """The lists of parameters' values in the code are no part of its `digest`, and are left in `tables`."""

    def __init__(self, nodes: Iterable[ast.AST]) -> None:
        self.names: set[tuple[Chain, bool]] = set()  # and whether each is read later, in a function's call
        self.imported: set[Import] = set()  # what it names through imports of its own
        self.attributes: set[str] = set()
        self.constants: list[object] = []
        self.tables: list[ast.AST] = []
        self.searches: set[str] = set()  # where it looks for names that it computes: class, module or all
        self._words: list[str] = []
        self._scopes: list[Locals] = []
        self._depth = 0
        self._read(list(nodes))
        self.digest = digest(self._words)
        del self._words

    def _read(self, value: Any) -> None:
        if isinstance(value, list):
            self._words.append("[")
            for item in value:
                if not is_remark(item):
                    self._read(item)
            self._words.append("]")
        elif isinstance(value, ast.AST):
            getattr(self, "_read_" + type(value).__name__.lower(), self._read_fields)(value)
        else:
            self._words.append(ascii(value))

    def _read_fields(self, node: ast.AST) -> None:
        """Later versions add fields, which are empty in code that earlier ones can run."""
        self._words.append(type(node).__name__)
        for field, value in sorted(ast.iter_fields(node)):
            if field not in _UNSAID and value is not None and value != []:
                self._words.append(field)
                self._read(value)
        self._words.append(")")

    def _read_constant(self, node: ast.Constant) -> None:
        self.constants.append(node.value)
        self._words.append(hex(node.value) if type(node.value) is int else ascii(node.value))

    def _read_index(self, node: Any) -> None:
        """This and the next are Python 3.8's."""
        self._read(node.value)

    def _read_extslice(self, node: Any) -> None:
        self._read(ast.Tuple(node.dims, ast.Load()))

    def _read_joinedstr(self, node: ast.JoinedStr) -> None:
        """Versions differ in how they divide the text, and one with no field is a plain string."""
        parts: list[ast.AST] = []
        text = ""
        for part in node.values:
            if isinstance(part, ast.Constant):
                text += str(part.value)
            else:
                parts += ast.Constant(text), part
                text = ""
        self._read([*parts, ast.Constant(text)] if parts else ast.Constant(text))

    def _read_name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._use((node.id,))
        self._words.append(node.id)

    def _read_attribute(self, node: ast.Attribute) -> None:
        chain = chain_of(node)
        self.attributes.update(chain[1:] or [node.attr])
        if not chain:
            self._read_fields(node)
            return
        self._use(chain)
        self._words.append(".".join(chain))

    def _read_augassign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self._use((node.target.id,))
        self._read_fields(node)

    def _use(self, chain: Chain) -> None:
        if chain[:2] == ("sys", "modules") or chain[-1] in ("import_module", "__import__"):
            self.searches.add("all")
        elif chain in (("globals",), ("eval",), ("exec",)):
            self.searches.add("module")
        elif chain[-1] in ("getfixturevalue", "getfuncargvalue"):
            self.searches.add("fixtures")
        for scope in reversed(self._scopes):
            if chain[0] in scope:
                target = scope[chain[0]]
                if target:
                    self.imported.add(Import(target.level, target.path + chain[1:]))
                return
        self.names.add((chain, self._depth > 0))

    def _read_call(self, node: ast.Call) -> None:
        name = _last_name(node.func)
        if _LISTS_CASES.match(name):
            self.tables += [*node.args, *node.keywords]
            self._words.append("table")
            return
        if name == "fixture":
            tables = [keyword for keyword in node.keywords if keyword.arg in ("params", "ids")]
            self.tables += tables
            node = ast.Call(node.func, node.args, [each for each in node.keywords if each not in tables])
        if name == "getattr" and len(node.args) > 1 and _is_own_object(node.args[0]):
            self.searches.add("class")
        self._read_fields(node)

    def _read_function(self, node: Any) -> None:
        """Only a decorator can make anything of annotations."""
        decorators, parameters = getattr(node, "decorator_list", []), parameters_of(node)
        self._words += type(node).__name__, getattr(node, "name", "")
        self._read([decorators, node.args.defaults, node.args.kw_defaults])
        self._read([len(node.args.args), bool(node.args.vararg), *(each.arg for each in parameters)])
        if not all("pytest" in chain_of(getattr(each, "func", each)) for each in decorators):
            self._read([node.returns, *(each.annotation for each in parameters)])
        self._scopes.append({**bound_by(body_of(node)), **{each.arg: None for each in parameters}})
        self._depth += 1
        self._read(body_of(node))
        self._depth -= 1
        self._scopes.pop()

    _read_functiondef = _read_asyncfunctiondef = _read_lambda = _read_function

    def _read_loops(self, node: Any) -> None:
        self._read(node.generators[0].iter)
        self._scopes.append(bound_by(loop.target for loop in node.generators))
        self._read_fields(node)
        self._scopes.pop()

    _read_listcomp = _read_setcomp = _read_dictcomp = _read_generatorexp = _read_loops
