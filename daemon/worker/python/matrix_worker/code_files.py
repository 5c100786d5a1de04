"""The files of a workload, as opposed to the project's and its packages', and the imports among them."""

from __future__ import annotations

import ast
import functools
import hashlib
import os
import re
import sys
import warnings
from contextlib import suppress
from typing import Iterator

from .code_effects import read_effects
from .code_reading import Chain, Import, imports_of
from .code_scope import Scope

_WORD = re.compile(r"\w+")

_remembered = functools.lru_cache(maxsize=None)
_resolve_folder = _remembered(os.path.realpath)


def _resolve(path: str) -> str:
    """A file that is a link stays where it is."""
    return os.path.join(_resolve_folder(os.path.dirname(path)), os.path.basename(path))


def _beside_and_above(path: str, name: str) -> Iterator[str]:
    while path != os.sep:
        path = os.path.dirname(path)
        yield os.path.join(path, name)


@_remembered
def hash_file(path: str) -> str:
    sha256 = hashlib.sha256()
    with suppress(OSError), open(path, "rb") as file:
        while block := file.read(1 << 20):
            sha256.update(block)
    return f"{os.path.basename(path)} {sha256.hexdigest()}"


@_remembered
def parse(path: str) -> ast.Module:
    """A module that this Python cannot read stands as one call with its hash, which may do anything."""
    try:
        with open(path, "rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(file.read())
    except (OSError, SyntaxError, ValueError):
        return ast.parse(f"exec({hash_file(path)!r})")


@_remembered
def scope_of(path: str) -> Scope:
    return read_effects(Scope(parse(path).body, path))


class Files:
    def __init__(self, sent: dict[str, str], suite: dict[str, str]) -> None:
        """Each has names by their paths. Those of a suite start in the folder that it was found in."""
        self._sent = {_resolve(path): name for path, name in sent.items() if name.endswith(".py")}
        self._suite = {_resolve(path): name for path, name in suite.items()}
        self._by_word: dict[str, list[str]] = {}
        for path, name in {**self._sent, **self._suite}.items():
            words = _WORD.findall(name)
            is_module = name.endswith(".py")
            for word in words[-2:-1] if is_module else words:
                self._by_word.setdefault(word, []).append(path)
        self.modules = {path for path in [*self._sent, *self._suite] if path.endswith(".py")}
        self.start_of = _remembered(self._start_of)
        self.imports = _remembered(self._imports)
        self.above = _remembered(self._above)
        self.named_in = _remembered(self._named_in)

    def including(self, path: str) -> Files:
        """With a module of benchmarks that is not listed, and the conftest.py files around it."""
        paths = [path, *filter(os.path.isfile, _beside_and_above(_resolve(path), "conftest.py"))]
        return Files(self._sent, {**self._suite, **{each: os.path.basename(each) for each in paths}})

    def own(self, path: str | None) -> str | None:
        """The module's path, if it is the workload's."""
        path = path and _resolve(path)
        return path if path in self.modules else None

    def module_at(self, stem: str) -> str | None:
        return next((path for path in (f"{stem}/__init__.py", f"{stem}.py") if path in self.modules), None)

    def _above(self, path: str, name: str) -> list[str]:
        return [each for each in _beside_and_above(path, name) if each in self.modules or each in self._suite]

    def _start_of(self, target: Import, importer: str) -> tuple[str, Chain]:
        """The folder or the module, without `.py`, where an import starts; and the rest of its path."""
        if target.level:
            return os.path.normpath(os.path.join(importer, *[os.pardir] * target.level)), target.path
        top = target.path[0]
        loaded = getattr(sys.modules.get(top), "__dict__", {})
        places = [os.path.dirname(loaded["__file__"])] if loaded.get("__file__") else []
        if "__path__" in loaded:
            places = [os.path.dirname(folder) for folder in loaded["__path__"]]
        for place in places if loaded else sys.path:
            stems = [os.path.join(_resolve_folder(place), *target.path[:end]) for end in range(1, 5)]
            if any(map(self.module_at, stems)):
                return stems[0], target.path[1:]
        return "", ()

    def modules_along(self, target: Import, importer: str) -> Iterator[str]:
        stem, rest = self.start_of(target, importer)
        for end in range(len(rest) + 1 if stem else 0):
            yield from filter(None, [self.module_at(os.path.join(stem, *rest[:end]))])

    def _imports(self, path: str) -> list[tuple[str, bool]]:
        """The workload's modules that it imports anywhere, and whether each is only for its effects."""
        nodes = list(ast.walk(parse(path)))
        used = {"*", *(node.id for node in nodes if isinstance(node, ast.Name))}
        return [
            (module, name not in used and node.col_offset == 0)
            for node in nodes
            if isinstance(node, (ast.Import, ast.ImportFrom))
            for name, _, whole in imports_of(node)
            for module in self.modules_along(whole, path)
        ]

    def imported_with(self, path: str) -> list[str]:
        found = [path]
        for each in found:
            found += {module for module, _ in self.imports(each)}.difference(found)
        return found

    def strays(self, path: str) -> list[str]:
        """The modules that were sent with the job, and that no import leads to from this one."""
        reached = {self._sent.get(each) for each in self.imported_with(path)} if self._sent else set()
        return [each for each, name in self._sent.items() if name not in reached]

    def _named_in(self, text: str) -> list[str]:
        """The suite's files that a string may stand for. One bare word is seldom the name of a module."""
        names_modules = "import " in text or ".py" in text or re.fullmatch(r"\w+([.:]\w+)+", text)
        paths = [path for word in _WORD.findall(text) for path in self._by_word.get(word, [])]
        return [path for path in paths if names_modules or path not in self.modules]
