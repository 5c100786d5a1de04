"""Results whose work is still to be done when the call returns."""

from __future__ import annotations

import enum
import io
import os
import sys
import warnings
from collections.abc import AsyncIterator, Awaitable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Callable

Peek = Callable[[Any], Any]  # gives the items of an iterator

MAX_ITEMS = 10_000_000
_MAX_DEPTH = 3
_PLAIN = (int, float, bool, str, bytes, list, tuple, dict, type(None))
_GLIMPSED_ITEMS = 16
# Their values are whole once they exist, so converting one is no part of the work.
_EAGER_PACKAGES = frozenset(
    [
        *("builtins", "array", "collections", "numpy", "scipy", "pandas", "xarray", "pyarrow", "polars"),
        *("awkward", "torch", "cupy", "cupyx", "cudf", "jax", "jaxlib"),
    ]
)


def _package(value: object) -> str:
    return str(type(value).__module__).partition(".")[0]


def _bounded(items: list[object]) -> list[object]:
    if len(items) > MAX_ITEMS:
        raise ValueError(f"the call returns an iterator of over {MAX_ITEMS:,} items: return a part of it")
    return items


def _drain(iterator: Any) -> list[object]:
    return _bounded(list(islice(iterator, MAX_ITEMS + 1)))


async def _drain_async(iterator: Any) -> list[object]:
    items = []
    async for item in iterator:
        items.append(item)
        if len(items) > MAX_ITEMS:
            break
    return _bounded(items)


class _Loop:
    """The event loop that a case's set-up may have made current, and bound its objects to; or a new one."""

    current: Any = None

    @classmethod
    def run(cls, awaitable: Any) -> object:
        if cls.current is None:
            import asyncio

            with warnings.catch_warnings(), suppress(RuntimeError):
                warnings.simplefilter("ignore", DeprecationWarning)
                cls.current = asyncio.get_event_loop()
            if cls.current is None or cls.current.is_closed():
                cls.current = asyncio.new_event_loop()
                asyncio.set_event_loop(cls.current)
        return cls.current.run_until_complete(awaitable)


def forget_loop() -> None:
    _Loop.current = None


def run_coroutine(coroutine: Any) -> None:
    _Loop.run(coroutine)


def is_dask_collection(value: Any) -> bool:
    """A wrapper may have the method without being one. Pint's raises where Dask is not installed."""
    with suppress(Exception):
        return hasattr(type(value), "__dask_graph__") and value.__dask_graph__() is not None
    return False


def _finisher(value: Any) -> Callable[[Any], object] | None:
    """What does the work of a value that is only a promise of it."""
    if type(value) in _PLAIN:
        return None
    futures = sys.modules.get("concurrent.futures")
    if isinstance(value, Iterator) and not isinstance(value, io.IOBase):
        return _drain
    if isinstance(value, AsyncIterator):
        return lambda iterator: _Loop.run(_drain_async(iterator))
    if isinstance(value, Awaitable):
        return _Loop.run
    if futures and isinstance(value, futures.Future):
        return lambda future: future.result()
    if is_dask_collection(value):
        return lambda collection: collection.compute()
    if (_package(value), type(value).__name__) == ("polars", "LazyFrame"):
        return lambda frame: frame.collect()
    return None


def _glimpse(value: Any) -> list[Any]:
    """The first items of a plain container."""
    if type(value) not in (list, tuple, dict):
        return []
    return list(islice(value.values() if type(value) is dict else value, _GLIMPSED_ITEMS))


def is_unfinished(value: object, depth: int = 0) -> bool:
    if _finisher(value):
        return True
    return depth < _MAX_DEPTH and any(is_unfinished(item, depth + 1) for item in _glimpse(value))


def finish(value: Any, peek: Peek | None = None, depth: int = 0) -> object:
    """The value with its generators, coroutines, futures and query plans replaced by what they give."""
    kind = type(value)
    if depth > _MAX_DEPTH:
        return value
    if kind is dict:
        return {key: finish(item, peek, depth + 1) for key, item in value.items()}
    if kind in (list, tuple):
        if not any(is_unfinished(item, depth + 1) for item in _sample(value)):
            return value
        return kind(finish(item, peek, depth + 1) for item in value)
    finisher = _finisher(value)
    if peek and finisher is _drain:
        value = peek(value)
    return finish(finisher(value), peek, depth + 1) if finisher else value


def _sample(items: Any) -> Any:
    """All of a record's items, and the first of a long sequence, which stands for the rest."""
    return items if len(items) <= _GLIMPSED_ITEMS else items[:1]


def readers(value: Any, depth: int = 0) -> list[Callable[[], object]]:
    """What reads those parts of a result whose classes may put their work off until then."""
    kind = type(value)
    if _package(value) in _EAGER_PACKAGES:
        items = _glimpse(value) if depth < _MAX_DEPTH else []
        found = [reader for item in items for reader in readers(item, depth + 1)]
        if found and len(value) > _GLIMPSED_ITEMS:
            items = value.values() if kind is dict else value
            return [reader for item in items for reader in readers(item, depth + 1)]
        return found
    if isinstance(value, tuple):
        return readers(tuple(value), depth)
    for method in ("__array__", "to_list", "tolist"):
        if callable(getattr(kind, method, None)):
            return [getattr(value, method)]
    if isinstance(value, Mapping):
        return [lambda: list(value.values())]
    if isinstance(value, Sequence) and not isinstance(value, (str, bytes, list)):
        return [lambda: list(value)]
    fields = getattr(kind, "__dataclass_fields__", ())
    return readers([getattr(value, name, None) for name in fields], depth)


def objects(value: Any, depth: int = 0) -> list[tuple[Any, int]]:
    """The first objects in a result whose classes are not known to be eager, and how many each stands for."""
    if _package(value) not in _EAGER_PACKAGES and not isinstance(value, (tuple, enum.Enum, os.PathLike)):
        return [(value, 1)]
    items = _glimpse(tuple(value) if isinstance(value, tuple) else value) if depth < _MAX_DEPTH else []
    share = len(value) // len(items) if items else 0
    return [(each, share * count) for item in items for each, count in objects(item, depth + 1)]


def read(actions: list[Callable[[], object]]) -> None:
    for action in actions:
        with suppress(Exception):  # an array on a GPU may refuse
            action()
