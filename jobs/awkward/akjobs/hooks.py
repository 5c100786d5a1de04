"""Temporary changes to Awkward's classes."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Any, Iterator


class LackingError(BaseException):
    """The backend has no such kernel. Not an Exception, so that no fallback inside Awkward hides it."""


@contextmanager
def replaced(owner: type, name: str, replacement: Any) -> Iterator[None]:
    inherited = name not in vars(owner)
    original = vars(owner).get(name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        if inherited:
            delattr(owner, name)
        else:
            setattr(owner, name, original)
