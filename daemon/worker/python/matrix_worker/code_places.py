"""Finds the code that a function object, or a generator's `yield`, came from."""

from __future__ import annotations

import ast
import copy
import functools
import warnings
from types import CodeType
from typing import Any, Iterator

from .code_files import parse, scope_of
from .code_reading import COMPREHENSIONS, FUNCTIONS, body_of, bound_by, parameters_of
from .code_scope import Scope, Unit


def _first_line(node: Any) -> int:
    return min(int(each.lineno) for each in [node, *getattr(node, "decorator_list", [])])


@functools.lru_cache(maxsize=None)
def _inside(unit: Unit) -> Scope:
    function = unit.nodes[0]
    scope = Scope(body_of(function), unit.scope.path, unit)
    scope.supplied.update(each.arg for each in parameters_of(function))
    return scope


def bodies_of(scope: Scope, name: str) -> list[Scope]:
    """Of the functions that are defined under that name."""
    units = scope.named.get(name, [])
    return [_inside(unit) for unit in units if any(isinstance(node, FUNCTIONS) for node in unit.nodes)]


def _inner_functions(unit: Unit, node: ast.AST) -> Iterator[Unit]:
    """The lambdas of a statement, each as a unit that has its comprehensions' variables supplied."""
    if isinstance(node, COMPREHENSIONS):
        scope = Scope([], unit.scope.path, unit)
        scope.supplied.update(bound_by(loop.target for loop in node.generators))
        unit = Unit(scope, [], unit.heads)
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Lambda):
            yield unit.part([child])
        else:
            yield from _inner_functions(unit, child)


def _functions(scope: Scope) -> Iterator[Unit]:
    for unit in scope.units:
        for node in unit.nodes:
            if unit.members:
                yield from _functions(unit.members)
                continue
            for function in [unit] if isinstance(node, FUNCTIONS) else _inner_functions(unit, node):
                yield function
                yield from _functions(_inside(function))


@functools.lru_cache(maxsize=None)
def _functions_by_line(path: str) -> dict[tuple[int, str], list[Unit]]:
    found: dict[tuple[int, str], list[Unit]] = {}
    for unit in _functions(scope_of(path)):
        node = unit.nodes[0]
        found.setdefault((_first_line(node), getattr(node, "name", "<lambda>")), []).append(unit)
    return found


def _gist(code: CodeType) -> object:
    constants = [_gist(each) if isinstance(each, CodeType) else repr(each) for each in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, code.co_freevars, constants


@functools.lru_cache(maxsize=None)
def _lambda_gists(path: str) -> dict[tuple[int, int], object]:
    """By line and column. Each lambda is compiled under a line of its own, which its code then gives away."""
    tree = copy.deepcopy(parse(path))
    places = {}
    for index, node in enumerate(each for each in ast.walk(tree) if isinstance(each, ast.Lambda)):
        line = 1_000_000 + index
        places[line] = node.lineno, node.col_offset
        node.lineno = node.end_lineno = line
        node.col_offset = 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        codes = [compile(tree, path, "exec", dont_inherit=True)]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    return {places[code.co_firstlineno]: _gist(code) for code in codes if code.co_firstlineno in places}


def find_function(path: str, code: CodeType) -> list[Unit]:
    """Several, if they cannot be told apart."""
    units = _functions_by_line(path).get((code.co_firstlineno, code.co_name), [])
    if len(units) < 2:
        return units
    nodes: list[Any] = [unit.nodes[0] for unit in units]
    gists = [_lambda_gists(path).get((node.lineno, node.col_offset)) for node in nodes]
    return [unit for unit, gist in zip(units, gists) if gist == _gist(code)] or units


@functools.lru_cache(maxsize=None)
def find_yield(path: str, code: CodeType, line: int) -> list[Unit]:
    def is_there(node: Any) -> bool:
        return isinstance(getattr(node, "value", None), ast.Yield) and node.lineno <= line <= node.end_lineno

    scopes = map(_inside, find_function(path, code))
    return [unit for scope in scopes for unit in scope.units if any(map(is_there, unit.nodes))]


def loops_around(unit: Unit | None) -> Iterator[Unit]:
    while unit:
        yield from (head for head in unit.heads if head.label == "loop")
        unit = unit.scope.owner
