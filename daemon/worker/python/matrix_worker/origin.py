"""Where a case comes from, as its loader knows it. identity.py makes digests of that."""

from __future__ import annotations

from types import CodeType, FunctionType, GeneratorType
from typing import Any, NamedTuple, Sequence

PLAIN = (type(None), bool, int, float, complex, str, bytes)
UNKNOWN = object()

_LIGHT = frozenset([*PLAIN, tuple, type, FunctionType, type(len)])


class Yield(NamedTuple):
    """The place where a generator gave a case, and its variables there."""

    file: str | None
    code: CodeType
    line: int
    variables: dict[str, object]


def last_yield(generator: Any) -> Yield | None:
    """It keeps no data alive, other than what is in tuples."""
    if not isinstance(generator, GeneratorType):
        return None
    while isinstance(generator.gi_yieldfrom, GeneratorType):
        generator = generator.gi_yieldfrom
    frame = generator.gi_frame
    variables = {name: value for name, value in frame.f_locals.items() if type(value) in _LIGHT}
    return Yield(frame.f_globals.get("__file__"), frame.f_code, frame.f_lineno, variables)


class Origin(NamedTuple):
    tool: str  # "module", "asv" or "pytest"
    file: str | None
    names: tuple[str, ...]  # of its classes and its function; none if cases() made it
    function: object
    labels: Sequence[str] = ()  # its axes' values
    values: Sequence[object] = ()  # its parameters, other than those that its name spells out
    fixtures: Sequence[object] = ()
    made_at: Yield | None = None
    version: str | None = None  # asv's, which stands for all of its code
