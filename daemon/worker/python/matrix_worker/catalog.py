"""What a worker has to offer: its cases, and the function that serves each."""

from __future__ import annotations

from typing import Any, Callable, Dict, List, Tuple

from . import naming
from .case import Case

Benchmark = Callable[[Case], object]
Values = List[Tuple[str, str, str]]  # each axis, with its type and its text
Found = Tuple[Dict[str, Any], Benchmark]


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


class ModuleCatalog(Catalog):
    """A module's bench_ functions, or what its cases() yields."""

    why_empty = "the module has no benchmark: define a function named bench_NAME(case), or cases()"

    def __init__(self, module: Any) -> None:
        self._benchmarks: dict[str, Benchmark] = {}
        self._cases: list[tuple[naming.Key, Found]] = []
        if callable(getattr(module, "cases", None)):
            cases = [(name, dict(axes or {}), function) for name, axes, function in module.cases()]
            keys = naming.keys(case[:2] for case in cases)
            self._cases = [(key, (axes, function)) for key, (_, axes, function) in zip(keys, cases)]
        else:
            for name, value in vars(module).items():
                if name.startswith("bench_") and callable(value):
                    self._benchmarks[name[len("bench_") :]] = value
        self._by_key = {(key[0], frozenset(zip(key[1::2], key[2::2]))): found for key, found in self._cases}

    def lines(self) -> list[tuple[str, ...]]:
        benchmarks: list[tuple[str, ...]] = [("benchmark", name) for name in self._benchmarks]
        return benchmarks + [("case", *key) for key, _ in self._cases]

    def find(self, name: str, values: Values) -> Found:
        if name in self._benchmarks:
            axes = {axis: int(text) if kind == "int" else text for axis, kind, text in values}
            return axes, self._benchmarks[name]
        return self._by_key[name, frozenset((axis, text) for axis, _, text in values)]
