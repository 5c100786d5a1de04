"""What an edit to one of Awkward's Python modules changes."""

from __future__ import annotations

import ast
import re
from functools import lru_cache
from pathlib import Path
from typing import Iterator

import awkward

from .change import Change, Edit, Scope
from .outline import Outline, Statement, changed_lines, names_in

SOURCE = "src/awkward/"
INSTALLED = Path(awkward.__file__).parent
_REGISTERS_NOTHING = re.compile(
    r"property|setter|staticmethod|classmethod|cache|contextmanager|high_level_function"
)


@lru_cache(maxsize=None)
def _texts() -> dict[str, str]:
    return {str(it.relative_to(INSTALLED)): it.read_text("utf-8") for it in sorted(INSTALLED.rglob("*.py"))}


@lru_cache(maxsize=None)
def _outline(file: str) -> Outline:
    return Outline(file, _texts()[file])


def _local_names(outline: Outline, name: str, file: str) -> set[str]:
    """What the outline's module calls the global `name` of `file`."""
    if outline.file == file:
        return {name}
    path = Path(file)
    module = (path.parent.name or "awkward") if path.stem == "__init__" else path.stem
    imports = [it for it in outline.statements.values() if isinstance(it, ast.ImportFrom)]
    aliases = [alias for it in imports if (it.module or module).endswith(module) for alias in it.names]
    return {it.asname or name for it in aliases if it.name in (name, "*")}


def users(name: str, file: str, *, is_private: bool = False) -> tuple[list[tuple[Outline, str]], bool]:
    """The candidate's functions that may use a name which `file` defines, and whether an import may.

    Unless it is private to the file, any attribute or string of that name may be it.
    """
    found, on_import = [], False
    for outline in (_outline(it) for it, text in _texts().items() if name in text):
        local = _local_names(outline, name, file)
        on_import |= bool(local & outline.used_on_import())
        for function, nodes in outline.functions.items():
            if any(
                local & bare or (name in indirect and not is_private)
                for bare, indirect in map(names_in, nodes)
            ):
                found.append((outline, function))
    return found, on_import


def _on_import(edit: Edit, file: str, why: str) -> Change:
    return Change(
        edit.path, Scope.OPERATIONS, why, module=file if edit.new is not None else "", is_new=edit.old is None
    )


def _is_special(name: str) -> bool:
    return re.search(r"\.__\w+__$", name) is not None


def _is_also_elsewhere(name: str, file: str) -> bool:
    """Whether another class has a method of that name, which this one may override."""
    owner, _, method = name.rpartition(".")
    outlines = [_outline(it) for it, text in _texts().items() if owner and f"def {method}(" in text]
    others = {
        (outline.file, it) for outline in outlines for it in outline.functions if it.endswith(f".{method}")
    }
    return bool(others - {(file, name)})


def _of_name(edit: Edit, file: str, name: str, *, is_new: bool, is_private: bool = False) -> Iterator[Change]:
    """A name that has gone, or has another value, changes the functions that use it."""
    last = name.rpartition(".")[2]
    functions, on_import = users(last, file, is_private=is_private)
    if _is_special(name):
        yield _on_import(edit, file, f"Python itself uses {name}")
    elif on_import and not is_new:
        yield _on_import(edit, file, f"{name} is used on import")
    elif functions:
        code = [it for outline, function in functions for it in outline.code(function)]
        yield Change(edit.path, name=name, code=tuple(code), is_new=is_new)


def _only_adds(name: str, old: Outline, new: Outline) -> bool:
    """A new function can also take the place of another, by inheritance or by being registered."""
    if name in old.functions or not all(map(_REGISTERS_NOTHING.search, new.decorators(name))):
        return False
    in_old_class = name.rpartition(".")[0] in old.classes
    return not (in_old_class and (_is_special(name) or _is_also_elsewhere(name, new.file)))


def _of_function(edit: Edit, name: str, old: Outline, new: Outline) -> Change:
    code = new.code(name, changed_lines(old.lines(name), new.lines(name)))
    before, after = old.defaults(name), new.defaults(name)
    has_other_default = any(after.get(parameter, value) != value for parameter, value in before.items())
    doubt = "a default value differs, and no case is known to use it" if has_other_default else ""
    return Change(edit.path, name=name, code=tuple(code), doubt=doubt, is_new=_only_adds(name, old, new))


def _of_functions(edit: Edit, old: Outline, new: Outline) -> Iterator[Change]:
    for name in new.functions:
        if [it.text for it in old.lines(name)] != [it.text for it in new.lines(name)]:
            yield _of_function(edit, name, old, new)
    for name in old.functions:
        # Where the whole class has gone, so has its statement.
        owner = name.rpartition(".")[0]
        if name not in new.functions and (not owner or owner in new.classes):
            is_replaced = _is_also_elsewhere(name, new.file)
            doubt = "a method has gone, and its callers may be using another class's" if is_replaced else ""
            yield from (it._replace(doubt=doubt) for it in _of_name(edit, new.file, name, is_new=False))


def _order(outline: Outline, other: Outline) -> list[Statement]:
    """Of the statements that both have, and that do more than bind a name."""
    return [it for it in outline.statements if it in other.statements and not it.binds]


def _of_statements(edit: Edit, old: Outline, new: Outline) -> Iterator[Change]:
    bound = [{(it.owner, it.binds) for it in outline.statements} for outline in (old, new)]
    for owner, binds in sorted(
        {(it.owner, it.binds) for it in old.statements.keys() ^ new.statements.keys()}
    ):
        if owner and owner not in new.classes:
            yield from _of_name(edit, new.file, owner, is_new=False)
        elif (owner and owner not in old.classes) or binds == "__all__":
            continue
        elif binds == "*":
            if any(it.binds == "*" for it in old.statements.keys() - new.statements.keys()):
                yield _on_import(edit, new.file, "it no longer imports all of a module's names")
        elif not binds:
            yield _on_import(edit, new.file, "a statement that runs on import differs")
        elif owner or (owner, binds) in bound[0]:
            name = f"{owner}.{binds}".lstrip(".")
            # Only a package imports a name for others to use.
            is_private = binds in old.imported() and not owner and not new.file.endswith("__init__.py")
            yield from _of_name(
                edit, new.file, name, is_new=(owner, binds) not in bound[0], is_private=is_private
            )
    if edit.new is not None and old.exported() - new.exported():
        yield _on_import(edit, new.file, "a name has left __all__")
    if _order(old, new) != _order(new, old):
        yield _on_import(edit, new.file, "statements that run on import are in another order")


def changes(edit: Edit) -> list[Change]:
    file = edit.path[len(SOURCE) :]
    try:
        old, new = Outline(file, edit.old or ""), Outline(file, edit.new or "")
    except (SyntaxError, ValueError) as error:
        return [Change(edit.path, Scope.UNTESTED, f"it cannot be parsed: {error}")]
    return list(dict.fromkeys([*_of_functions(edit, old, new), *_of_statements(edit, old, new)]))
