"""What a worker has to offer: its cases, and the function that serves each."""

from __future__ import annotations

from typing import Any, Callable, Dict, List, Optional, Tuple

from . import naming
from .case import Case
from .origin import Origin, Yield, last_yield

Benchmark = Callable[[Case], object]
Values = List[Tuple[str, str, str]]  # each axis, with its type and its text
Found = Tuple[Dict[str, Any], Benchmark]
_Made = Tuple[Dict[str, Any], Benchmark, Optional[Yield]]


class Catalog:
    why_empty = "it has no benchmark"

    def lines(self) -> list[tuple[str, ...]]:
        """The reply to `list`."""
        raise NotImplementedError

    def load(self, name: str) -> bool:
        """Imports what the benchmark still needs, and returns whether there was any."""
        return False

    def find(self, name: str, values: Values) -> Found:
        """The case's axes, and its function."""
        raise NotImplementedError

    def origin(self, name: str, values: Values) -> Origin:
        """Of the case that was served last."""
        raise NotImplementedError


class ModuleCatalog(Catalog):
    """A module's bench_ functions, or what its cases() yields."""

    why_empty = "the module has no benchmark: define a function named bench_NAME(case), or cases()"

    def __init__(self, module: Any) -> None:
        self._file = module.__file__
        self._benchmarks: dict[str, Benchmark] = {}
        self._cases: list[tuple[naming.Key, _Made]] = []
        if callable(getattr(module, "cases", None)):
            maker = module.cases()
            cases = [
                (name, (dict(axes or {}), function, last_yield(maker))) for name, axes, function in maker
            ]
            keys = naming.keys((name, made[0]) for name, made in cases)
            self._cases = [(key, made) for key, (_, made) in zip(keys, cases)]
        else:
            for name, value in vars(module).items():
                if name.startswith("bench_") and callable(value):
                    self._benchmarks[name[len("bench_") :]] = value
        self._by_key = {(key[0], frozenset(zip(key[1::2], key[2::2]))): made for key, made in self._cases}

    def lines(self) -> list[tuple[str, ...]]:
        benchmarks: list[tuple[str, ...]] = [("benchmark", name) for name in self._benchmarks]
        return benchmarks + [("case", *key) for key, _ in self._cases]

    def _find_made(self, name: str, values: Values) -> _Made:
        return self._by_key[name, frozenset((axis, text) for axis, _, text in values)]

    def find(self, name: str, values: Values) -> Found:
        if name in self._benchmarks:
            axes = {axis: int(text) if kind == "int" else text for axis, kind, text in values}
            return axes, self._benchmarks[name]
        return self._find_made(name, values)[:2]

    def origin(self, name: str, values: Values) -> Origin:
        labels = [text for _, _, text in values]
        if name in self._benchmarks:
            return Origin("module", self._file, (f"bench_{name}",), self._benchmarks[name], labels)
        _, function, made_at = self._find_made(name, values)
        return Origin("module", self._file, (), function, [name, *labels], made_at=made_at)
