"""pytest's decorators, with types that do not need pytest to be installed where they are checked."""

from __future__ import annotations

from typing import Any, Callable, Generator, Protocol, TypeVar

import pytest

_Function = TypeVar("_Function", bound=Callable[..., Any])
Wrapping = Generator[None, Any, None]


class _Decorator(Protocol):
    def __call__(self, function: _Function) -> _Function: ...


fixture: _Decorator = pytest.fixture
first: _Decorator = pytest.hookimpl(tryfirst=True)
# The newer form of wrapper needs pluggy 1.1.
outermost: _Decorator = pytest.hookimpl(hookwrapper=True, tryfirst=True)
innermost: _Decorator = pytest.hookimpl(hookwrapper=True, trylast=True)
