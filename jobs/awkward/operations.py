"""Public operations: six suites that cover Awkward, and a small suite for each migration."""

from __future__ import annotations

from typing import Iterator

from akjobs import operation_cases, selectors, side, usage
from akjobs.layouts import DTYPES, LAYOUTS
from akjobs.operation_cases import GENERAL_SUITES

SUITES = selectors.select("suite", operation_cases.SUITES, default=",".join(GENERAL_SUITES))
TIMED = selectors.timed()


def cases() -> Iterator[operation_cases.Case]:
    offered = [pick for suite in SUITES for pick in operation_cases.of_suite(suite)]
    names = set(selectors.select("operation", (pick.name for pick in offered)))
    layouts, dtypes = ["", *selectors.select("layout", LAYOUTS)], ["", *selectors.select("dtype", DTYPES)]
    chosen = [it for it in offered if it.name in names and it.layout in layouts and it.dtype in dtypes]
    return operation_cases.cases(chosen, selectors.shapes(), on_gpu=side.ON_GPU, timed=TIMED)


def coverage() -> dict[str, list[str]]:
    """A preset is not meant to cover Awkward."""
    return usage.everything() if GENERAL_SUITES.keys() & SUITES else {}
