"""Finds an asv suite's benchmarks. What does not load is listed too, with the cause."""

from __future__ import annotations

import ast
import importlib
import inspect
import os
import pkgutil
import sys
from itertools import chain, count
from types import ModuleType
from typing import Any, Dict, Iterator

from . import seeds
from .asv_benchmark import Benchmark, kind_of
from .asv_folder import Listing
from .serve import report

Names = Dict[str, object]  # the class and function that each stands for

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def _join(*parts: str) -> str:
    return ".".join(filter(None, parts))


def _members(module: ModuleType) -> Iterator[tuple[str, str, str, Any]]:
    """Each function's name in the module, the attribute that holds its class or "", and its own attribute."""
    for attribute, value in list(vars(module).items()):
        if attribute.startswith("_"):
            continue
        if inspect.isfunction(value):
            yield value.__name__, "", attribute, value
        elif inspect.isclass(value) and not inspect.isabstract(value):
            for name, member in inspect.getmembers(value):
                if inspect.isfunction(member) or inspect.ismethod(member):
                    yield f"{value.__name__}.{name}", attribute, name, member


def _read_names(prefix: str, stem: str) -> list[str]:
    """The benchmarks that the text of a module, or of a package, shows. `stem` is its path without `.py`."""
    path = os.path.join(stem, "__init__.py") if os.path.isdir(stem) else stem + ".py"
    try:
        with open(path, "rb") as file:
            statements = ast.parse(file.read()).body
    except (OSError, SyntaxError, ValueError):
        statements = []
    scopes = {"": statements}
    for each in statements:
        if isinstance(each, ast.ClassDef):
            bases = [scopes.get(base.id, []) for base in each.bases if isinstance(base, ast.Name)]
            scopes[each.name] = list(chain(each.body, *bases))
    names = [
        _join(prefix, owner, each.name)
        for owner, body in scopes.items()
        for each in body
        if isinstance(each, _FUNCTIONS) and kind_of(each.name) and not owner.startswith("_")
    ]
    for child in pkgutil.iter_modules([stem]):
        names += _read_names(_join(prefix, child.name), os.path.join(stem, child.name))
    return names


def _choose_name(taken: Names, name: str, place: str, identity: object) -> str | None:
    """asv runs only one of the benchmarks that share a name. None for an alias of one that is listed."""
    for choice in chain([name, place], (f"{place} ({number})" for number in count(1))):
        if choice not in taken:
            taken[choice] = identity
            return choice
        if taken[choice] == identity:
            break
    return None


def _add_benchmarks(listing: Listing, taken: Names, module: ModuleType, prefix: str) -> None:
    entries, failures = listing
    # All first: a module that is listed in part would pass for one that has loaded.
    for member, owner, attribute, function in list(_members(module)):
        given = getattr(function, "benchmark_name", None)
        if not kind_of(attribute if given is None else str(given).rpartition(".")[2]):
            continue
        wanted = _join(prefix, member) if given is None else str(given)
        identity = vars(module).get(owner), function
        name = _choose_name(taken, wanted, _join(prefix, owner, attribute), identity)
        if name is None:
            continue
        try:
            with seeds.seeded(name):
                benchmark = Benchmark(name, module, owner, attribute)
            entries[name] = module.__name__, owner, attribute, benchmark.axes()
        except (Exception, SystemExit) as error:
            failures[name] = f"the benchmark does not load: {report(error)}", [name]


def _walk(listing: Listing, taken: Names, name: str, prefix: str, stem: str) -> None:
    try:
        module = importlib.import_module(name)
        _add_benchmarks(listing, taken, module, prefix)
    except BaseException as error:
        why = f"the module {prefix} does not import: {report(error)}"
        listing[1][prefix] = why, _read_names(prefix, stem) or [prefix]
        return
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        _walk(
            listing, taken, f"{name}.{child.name}", f"{prefix}.{child.name}", os.path.join(stem, child.name)
        )


def discover(package: str, root: str, globs: list[str]) -> Listing:
    """If every glob starts with a module's name, the others are spared: an import can take minutes."""
    listing: Listing = {}, {}
    taken: Names = {}
    _add_benchmarks(listing, taken, sys.modules[package], "")
    children = [child.name for child in pkgutil.iter_modules([root])]
    named = {glob.partition(".")[0] for glob in globs}
    for child in sorted(named) if named and named.issubset(children) else children:
        _walk(listing, taken, f"{package}.{child}", child, os.path.join(root, child))
    return listing
