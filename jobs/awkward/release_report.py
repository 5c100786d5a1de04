"""Every public operation, in the release report's quick profile or its full one."""

from __future__ import annotations

from typing import Iterator

from akjobs import operation_cases, selectors, usage

IS_FULL = selectors.choice("PROFILE", ["quick", "full"], "quick") == "full"


def cases() -> Iterator[operation_cases.Case]:
    """The typical input comes in each shape. The full profile adds the other inputs, in the first shape."""
    picks, shapes = operation_cases.picks(), selectors.shapes()
    for name in selectors.select("operation", picks):
        typical, *others = picks[name]
        yield from operation_cases.cases([typical], shapes, on_gpu=False, timed=True)
        if IS_FULL:
            yield from operation_cases.cases(others, shapes[:1], on_gpu=False, timed=True)


def coverage() -> dict[str, list[str]]:
    return usage.everything()
