"""A kernel's inputs, held by argument name so that each side can bind them to its own signature."""

from __future__ import annotations

from typing import Any, Dict

import numpy as np

from .contracts import Argument, Fixture, Specialization

# Each value is a scalar, an array, or a list of arrays. Outputs are there too, as they are before the call.
Inputs = Dict[str, Any]

# Awkward's fixtures expect this value wherever a kernel writes nothing.
UNWRITTEN = 123


class MisfitError(Exception):
    """Inputs do not suit a specialization, as when its type cannot hold one of the values."""


def arrays(name: str, value: Any) -> dict[str, Any]:
    """The arrays in one value, by the names that a report gives them."""
    if isinstance(value, list):
        return {f"{name}[{number}]": row for number, row in enumerate(value)}
    return {name: value} if isinstance(value, np.ndarray) else {}


def element_count(inputs: Inputs) -> int:
    return sum(len(row) for value in inputs.values() for row in arrays("", value).values())


def _typed(argument: Argument, numbers: list[Any]) -> Any:
    if argument.dtype.kind in "iu" and numbers:
        limits = np.iinfo(argument.dtype)
        for number in (min(numbers), max(numbers)):
            if not limits.min <= number <= limits.max:
                raise MisfitError(f"{argument.name} has {number}, and is {argument.dtype}")
    return np.array(numbers, argument.dtype)


def _buffer(argument: Argument, given: list[Any], expected: list[Any]) -> Any:
    return _typed(argument, given + [UNWRITTEN] * (len(expected) - len(given)))


def from_fixture(specialization: Specialization, fixture: Fixture) -> Inputs:
    """Sizes every output as the fixture does, since the specification has no lengths."""
    inputs: Inputs = {}
    for argument in specialization.arguments:
        name = argument.name
        given = fixture["inputs"].get(name, []) if argument.is_output else fixture["inputs"][name]
        expected = fixture["outputs"].get(name, [])
        if argument.depth == 0:
            inputs[name] = _typed(argument, [given]).item()
        elif argument.depth == 1:
            inputs[name] = _buffer(argument, given, expected)
        elif given:
            inputs[name] = [_typed(argument, row) for row in given]
        else:
            inputs[name] = [_buffer(argument, [], row) for row in expected]
    return inputs


def expected_of(specialization: Specialization, fixture: Fixture) -> dict[str, Any]:
    """The arrays that the fixture vouches for. One that expects an error vouches for none."""
    expected = {}
    for argument in specialization.arguments:
        value = fixture["outputs"].get(argument.name)
        if value is not None and argument.depth and not fixture["error"]:
            typed = [_typed(argument, row) for row in (value if argument.depth == 2 else [value])]
            expected.update(arrays(argument.name, typed if argument.depth == 2 else typed[0]))
    return expected


def _suits(argument: Argument, value: Any) -> bool:
    depth = 2 if isinstance(value, list) else int(isinstance(value, np.ndarray))
    return depth == argument.depth and all(row.dtype == argument.dtype for row in arrays("", value).values())


def disagreement(specialization: Specialization, inputs: Inputs) -> str:
    """Why these inputs cannot be bound to this signature by name, or ""."""
    names = [argument.name for argument in specialization.arguments]
    complaints = {
        "takes": [name for name in names if name not in inputs],
        "lacks": [name for name in inputs if name not in names],
        "has": [
            str(argument)
            for argument in specialization.arguments
            if argument.name in inputs and not _suits(argument, inputs[argument.name])
        ],
    }
    return " and ".join(f"{verb} {', '.join(items)}" for verb, items in complaints.items() if items)


def clash(own: Specialization, offered: Specialization) -> str:
    """Why two signatures cannot be compared on one generated input, or "". Either may take more of it."""
    theirs = {argument.name: str(argument) for argument in offered.arguments}
    if retyped := [str(it) for it in own.arguments if theirs.get(it.name, str(it)) != str(it)]:
        return f"has {', '.join(retyped)}"
    written, wanted = ({it.name for it in each.arguments if it.is_output} for each in (own, offered))
    return f"writes {', '.join(sorted(written))}" if written != wanted else ""
