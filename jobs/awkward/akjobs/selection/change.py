"""What an edit changes, as far as its text tells."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Edit(NamedTuple):
    """A file in which the refs differ. Its text is None where a ref lacks it."""

    path: str
    old: str | None
    new: str | None


class Code(NamedTuple):
    """A function of the candidate's, with all that is nested in it."""

    file: str  # from the top of the package
    first: int
    last: int
    changed: tuple[int, ...] = ()  # none, if any of its lines shows the change


class Scope(Enum):
    NAMED = "the kernels and the functions that the change names"
    OPERATIONS = "every operation"
    EVERYTHING = "every kernel and operation"
    UNTESTED = "code that no case runs"


class Change(NamedTuple):
    path: str
    scope: Scope = Scope.NAMED
    why: str = ""  # of a scope that is not NAMED
    name: str = ""  # of what changed in the file, if that is known
    kernels: frozenset[str] = frozenset()
    code: tuple[Code, ...] = ()
    module: str = ""  # the scope holds only if an operation imports this file
    doubt: str = ""  # why the cases that run the code may still miss the change
    on_cuda: bool = False
    also_on_cuda: bool = False  # where that can run
    is_new: bool = False  # it adds to the baseline and replaces nothing, so no result can be lost

    @property
    def what(self) -> str:
        return f"{self.path}: {self.name}" if self.name else self.path
