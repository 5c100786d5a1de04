"""Seeded, valid inputs for Awkward's kernels, at any size.

The specification has no lengths, and its roles are too vague to generate from. So each kernel has a rule
here, which gives values by argument name. A version takes those that its signature names, in its own types.
"""

from __future__ import annotations

import zlib
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..contracts import Argument, Specialization
from ..inputs import UNWRITTEN, Inputs, MisfitError
from . import lists, options, reducers, slices, sorting, strings, unions  # noqa: F401
from .draw import Draw, Plan, Tape
from .rules import RULES, Fault, Out, Values


class Sample(NamedTuple):
    """One input, and what it can be made from again."""

    inputs: Inputs
    blanks: frozenset[str]  # the outputs that start unwritten
    is_invalid: bool  # the kernel must refuse it
    plan: Plan
    tape: Tape


def source(seed: int, *names: object) -> Any:
    return np.random.PCG64([seed % 2**64, zlib.crc32(repr(names).encode())])


def _typed(argument: Argument, value: Any, blank_truth: bool) -> Any:
    if isinstance(value, Out):
        return np.full(value.length, blank_truth if argument.dtype.kind == "b" else UNWRITTEN, argument.dtype)
    given = np.asarray(value)
    typed = given.astype(argument.dtype)
    if given.dtype != typed.dtype and not np.array_equal(given, typed):
        raise MisfitError(f"has {argument}")
    return typed


def _depth(value: Any) -> int:
    return 2 if isinstance(value, list) else 1 if isinstance(value, Out) else int(np.ndim(value))


def _bind(specialization: Specialization, values: Values, blank_truth: bool) -> Inputs:
    inputs: Inputs = {}
    for argument in specialization.arguments:
        value = values.get(argument.name)
        if value is None or _depth(value) != argument.depth:
            raise MisfitError(f"takes {argument}")
        if argument.depth == 2:
            inputs[argument.name] = [_typed(argument, row, blank_truth) for row in value]
        else:
            typed = _typed(argument, value, blank_truth)
            inputs[argument.name] = typed if argument.depth else typed.item()
    return inputs


def _spoil(draw: Draw, values: Values, faults: tuple[Fault, ...]) -> bool:
    """Plants one fault. It cannot be done with a negative number in an unsigned array."""
    fault = faults[draw.number(0, len(faults) - 1, typical=0)]
    valid = values[fault.argument]
    if np.ndim(valid) == 0:
        values[fault.argument] = fault.value(values, 0)
        return True
    at = draw.number(0, len(valid) - 1, typical=len(valid) // 2)
    wrong = fault.value(values, at)
    if wrong < 0 and draw.dtype(fault.argument).kind == "u":
        return False
    values[fault.argument] = valid.copy()
    values[fault.argument][at] = wrong
    return True


def least(kernel: str, plan: Plan) -> Plan:
    """The smallest plan of this kind that the kernel's rule can follow."""
    if plan.is_invalid:
        return plan._replace(rows=2, width=1)
    return plan._replace(rows=RULES[kernel].least_rows, width=0)


def sample(specialization: Specialization, plan: Plan, choices: Any) -> Sample:
    """`choices` is a source or a tape. Raises MisfitError if the rule does not suit the signature."""
    rule = RULES[specialization.kernel]
    draw = Draw(specialization, plan, choices)
    blank_truth = draw.flag(typical=True)  # no boolean can stand for "unwritten"
    values = rule.generate(draw)
    is_invalid = plan.is_invalid and _spoil(draw, values, rule.faults)
    blanks = frozenset(
        name
        for name, value in values.items()
        if isinstance(value[0] if isinstance(value, list) else value, Out)
    )
    return Sample(_bind(specialization, values, blank_truth), blanks, is_invalid, plan, draw.tape)


@lru_cache(maxsize=None)
def misfit(specialization: Specialization) -> str:
    """Why no input can be generated for this signature, or ""."""
    if specialization.kernel not in RULES:
        return "has no rule"
    try:
        sample(specialization, Plan(2, 2), [])
    except MisfitError as error:
        return str(error)
    except (KeyError, ValueError):
        return "has types that its rule does not know"
    return ""


def moods(specialization: Specialization) -> set[str]:
    """Those that make a difference to this specialization's inputs."""
    draw = Draw(specialization, Plan(2, 2), [])
    RULES[specialization.kernel].generate(draw)
    return draw.moods
