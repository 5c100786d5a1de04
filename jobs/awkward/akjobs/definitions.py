"""What a kernel should write, according to its Python definition in this side's specification."""

from __future__ import annotations

import itertools
from functools import lru_cache
from typing import Any, Callable

import numpy as np

from . import contracts, side, string_definitions
from .contracts import Specialization
from .generators.rules import RULES
from .inputs import Inputs, arrays

_MOST_QUADRATIC_ROWS = 300  # more would take Python too long


class UndefinedError(Exception):
    """The definition says nothing about an input, for a reason that a report should give."""


def _regularize_rangeslice(
    start: int, stop: int, is_forward: bool, has_start: bool, has_stop: bool, length: int
) -> tuple[int, int]:
    taken = slice(start if has_start else None, stop if has_stop else None, 1 if is_forward else -1)
    start, stop, _ = taken.indices(length)
    return start, max(start, stop) if is_forward else min(start, stop)


def _combinations_step(
    carries: list[list[int]],
    filled: list[int],
    first: list[int],
    _: int,
    stop: int,
    n: int,
    replacement: bool,
) -> None:
    combine = itertools.combinations_with_replacement if replacement else itertools.combinations
    for combination in combine(range(first[0], stop), n):
        for column, position in enumerate(combination):
            carries[column][filled[column]] = position
            filled[column] += 1


# What definitions use without defining it.
_PRELUDE = {
    "numpy": np,
    "uint8": int,
    "kSliceNone": 2**63 - 1,
    "awkward_regularize_rangeslice": _regularize_rangeslice,
    "awkward_ListArray_combinations_step": _combinations_step,
}


def _has_nan(inputs: Inputs) -> bool:
    return bool((inputs["fromptr"] != inputs["fromptr"]).any())


# Where released definitions are known to be wrong: the inputs, and why.
_FLAWS: dict[str, tuple[Callable[[Inputs], bool], str]] = {
    "awkward_sort": (_has_nan, "the definition gives NaN no place in the order"),
    "awkward_argsort": (_has_nan, "the definition gives NaN no place in the order"),
    "awkward_missing_repeat": (
        lambda inputs: (inputs["index"] < 0).any(),
        "the definition turns a missing value into 0",
    ),
    "awkward_reduce_prod_bool_complex": (
        lambda inputs: "parents" in inputs,
        "the definition, as Awkward 2.9 has it, forgets a zero",
    ),
    "awkward_IndexedArray_unique_next_index_and_offsets_64": (
        lambda _: True,
        "the definition looks for a None after each element, and the kernel after each list",
    ),
}


@lru_cache(maxsize=None)
def _function(kernel: str) -> Any:
    source = contracts.of(side.NAME).definitions[kernel]
    if f"def {kernel}(" not in source:
        return string_definitions.BY_KERNEL.get(kernel)
    names = dict(_PRELUDE)
    exec(compile(source, f"the definition of {kernel}", "exec"), names)
    return names[kernel]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [row.tolist() for row in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def _typed(numbers: list[Any], dtype: Any) -> Any:
    """Integers wrap, as they do in C."""
    if dtype.kind not in "iu":
        return np.array(numbers, dtype)
    try:
        return np.array(numbers, np.int64).astype(dtype)
    except OverflowError:
        return np.array([int(number) % 2**64 for number in numbers], np.uint64).astype(dtype)


def _is_too_long(kernel: str, inputs: Inputs) -> bool:
    if kernel not in RULES or not RULES[kernel].is_quadratic:
        return False
    return any(len(inputs.get(rows, [])) > _MOST_QUADRATIC_ROWS for rows in ("starts", "fromstarts"))


def outputs(specialization: Specialization, inputs: Inputs) -> dict[str, Any]:
    """Each output after a call on valid inputs. Raises UndefinedError."""
    if _is_too_long(specialization.kernel, inputs):
        return {}
    applies, flaw = _FLAWS.get(specialization.kernel, (lambda _: False, ""))
    values = [_plain(inputs[argument.name]) for argument in specialization.arguments]
    found = {}
    try:
        if applies(inputs):
            raise UndefinedError(flaw)
        function = _function(specialization.kernel)
        if function is None:
            raise UndefinedError("the specification has no definition")
        function(*values)
        for argument, value in zip(specialization.arguments, values):
            if argument.is_output and argument.depth:
                typed = [_typed(row, argument.dtype) for row in (value if argument.depth == 2 else [value])]
                found.update(arrays(argument.name, typed if argument.depth == 2 else typed[0]))
    except UndefinedError:
        raise
    except Exception as error:
        raise UndefinedError(f"the definition raises {type(error).__name__}") from None
    return found
