"""`benchmark.stats`, under pytest-benchmark's names. Times are in seconds."""

from __future__ import annotations

import statistics
from typing import Any


class Stats:
    def __init__(self, data: list[float]) -> None:
        self.data, self.sorted_data = data, sorted(data)
        self.rounds, self.total, self.min, self.max = len(data), sum(data), min(data), max(data)
        self.mean, self.median = statistics.fmean(data), statistics.median(data)
        self.stddev = statistics.stdev(data) if len(data) > 1 else 0.0
        self.q1, _, self.q3 = statistics.quantiles(data, method="inclusive") if len(data) > 1 else data * 3
        self.iqr = self.q3 - self.q1
        usual = [time for time in data if self.q1 - 1.5 * self.iqr <= time <= self.q3 + 1.5 * self.iqr]
        self.ld15iqr, self.hd15iqr = min(usual, default=self.min), max(usual, default=self.max)
        self.iqr_outliers = len(data) - len(usual)
        self.stddev_outliers = sum(abs(time - self.mean) > self.stddev for time in data)
        self.outliers = f"{self.stddev_outliers};{self.iqr_outliers}"
        self.ops = self.rounds / self.total if self.total else 0.0

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.endswith("data")}


class Metadata:
    def __init__(self, fixture: Any, iterations: int, data: list[float]) -> None:
        self.stats, self.iterations = Stats(data), iterations
        self.options: dict[str, Any] = {}
        for name in ("name", "fullname", "group", "param", "params", "extra_info", "has_error"):
            setattr(self, name, getattr(fixture, name))

    def __getitem__(self, key: str) -> Any:
        return getattr(self.stats if hasattr(self.stats, key) else self, key)

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self.stats, key, getattr(self, key, default))

    def as_dict(self, include_data: bool = True, flat: bool = False, stats: bool = True) -> dict[str, Any]:
        facts = {name: value for name, value in vars(self).items() if name not in ("stats", "iterations")}
        figures = {**self.stats.as_dict(), "iterations": self.iterations}
        if include_data:
            figures["data"] = self.stats.data
        return {**facts, **(figures if flat else {"stats": figures})} if stats else facts
