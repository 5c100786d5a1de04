"""The forms that a value is translated into before it is written. Their parts are values in turn.

Each is a kind that daemon/runner/job/outcome.h describes. A column is a list, an array, or one of the
forms that say so.
"""

from __future__ import annotations

import sys
from typing import Any, Iterable, Sequence

ELEMENT_TYPES = frozenset(
    ["bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)


def is_instance(value: object, module: str, name: str) -> bool:
    """isinstance() that imports nothing: a value cannot come from a module that is not loaded."""
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(value, kind)


class Opaque:
    """An object that parity cannot look into."""

    def __init__(self, value: object) -> None:
        self.value = value


class Attribute:
    """A key that is an attribute's name.

    A difference under one that is `in_doubt` makes a case unchecked. An `optional` one may be absent.
    """

    def __init__(self, name: str, *, in_doubt: bool = False, optional: bool = False) -> None:
        self.optional = optional
        mark = "?" if in_doubt else "."
        self.text = f"<{'~' if optional else mark}{name}>"


class Pairs:
    """A map whose keys may repeat."""

    def __init__(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        self.pairs = list(pairs)


class Form:
    """A header, and the values that follow it."""

    def __init__(self, header: str, *parts: object) -> None:
        self.header, self.parts = header, parts


class Elements:
    """An array's elements, row by row. With a dimension, it is a column."""

    def __init__(self, dtype: str, shape: Sequence[int], data: bytes) -> None:
        self.header, self.data = " ".join(["array", dtype, *map(str, shape)]), data


def attributes(values: dict[str, Any]) -> Pairs:
    return Pairs((Attribute(name), value) for name, value in values.items())


def titled(title: str, content: object, *, bare: bool = False, **facts: object) -> Form:
    """An object that equals only one with the same title and facts; with `bare`, its bare content too."""
    return Form("labelled" if bare else "object", title, attributes(facts), content)


def sparse(shape: Sequence[int], places: object, elements: object) -> Form:
    """`places` is an ascending array of int64."""
    return Form(" ".join(["sparse", *map(str, shape)]), places, elements)


def lists(lengths: object, items: object) -> Form:
    """A column of lists, from an array of int64 and a column of all their items."""
    return Form("lists", lengths, items)


def choices(numbers: bytes, columns: Sequence[object]) -> Form:
    """A column in which each byte takes the next item of the column that it numbers."""
    return Form("choices", Elements("uint8", [len(numbers)], numbers), Form(f"list {len(columns)}", *columns))


def optional(missing: bytes, present: object) -> Form:
    """A column with None for each byte that is 1, and the next item of `present` for each that is 0."""
    return choices(missing, [present, None])


def records(length: int, fields: Pairs | list[Any]) -> Form:
    """A column of maps or tuples, from a column for each field."""
    return Form(f"records {length}", fields)
