"""Five public operations of Awkward Array, on lists of equal length."""

from __future__ import annotations

import os
from typing import Any

import awkward as ak
import numpy as np

if ak.__version__ != os.environ.get("AWKWARD_VERSION", ak.__version__):
    raise ImportError(
        f"imported Awkward {ak.__version__}, not {os.environ['AWKWARD_VERSION']}, from {ak.__file__}"
    )


class Lists:
    """Seeded inputs of a case's shape."""

    def __init__(self, case: Any) -> None:
        self.rows, self.width = (int(size) for size in case.axes["shape"].split(":"))
        self.size = self.rows * self.width
        self.random = np.random.default_rng(case.seed)

    def numbers(self) -> Any:
        return ak.contents.NumpyArray(self.random.random(self.size))

    def of(self, content: Any) -> Any:
        offsets = ak.index.Index64(np.arange(self.rows + 1) * self.width)
        return ak.Array(ak.contents.ListOffsetArray(offsets, content))

    def shuffled(self, content: Any) -> Any:
        return ak.contents.IndexedArray(ak.index.Index64(self.random.permutation(self.size)), content)


def measure(case: Any, operation: Any) -> None:
    """Compares the result's type as well as its values: to_regular changes nothing else."""
    case.measure(operation, outputs=lambda: str(operation().type))


def bench_sum(case: Any) -> None:
    lists = Lists(case)
    array = lists.of(lists.numbers())
    measure(case, lambda: ak.sum(array, axis=1))


def bench_sort(case: Any) -> None:
    lists = Lists(case)
    array = lists.of(lists.numbers())
    measure(case, lambda: ak.sort(array, axis=1))


def bench_to_regular(case: Any) -> None:
    lists = Lists(case)
    array = lists.of(lists.numbers())
    measure(case, lambda: ak.to_regular(array, axis=1))


def bench_drop_none(case: Any) -> None:
    lists = Lists(case)
    index = np.where(lists.random.random(lists.size) < 0.25, -1, np.arange(lists.size))
    array = lists.of(ak.contents.IndexedOptionArray(ak.index.Index64(index), lists.numbers()))
    measure(case, lambda: ak.drop_none(array, axis=1))


def bench_field_selection(case: Any) -> None:
    """Selecting an indexed field of indexed records composes the two indexes."""
    lists = Lists(case)
    records = ak.contents.RecordArray([lists.shuffled(lists.numbers()), lists.numbers()], ["x", "y"])
    array = lists.of(lists.shuffled(records))
    measure(case, lambda: array["x"])
