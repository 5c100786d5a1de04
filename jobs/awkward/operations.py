"""Public operations: the suite `matrix` on every layout and dtype, and a small suite for each migration."""

from __future__ import annotations

import warnings
from functools import partial
from itertools import product
from typing import Any, Callable, Iterator

from akjobs import selectors, trials, usage
from akjobs.catalogue import OPERATIONS, Operation
from akjobs.layouts import DTYPES, LAYOUTS, Operands
from akjobs.presets import PRESETS
from akjobs.selectors import Shape

MATRIX = "matrix"
SUITES = selectors.select("suite", [MATRIX, *PRESETS], default=MATRIX)
TIMED = selectors.timed()

# Statistics of empty lists divide by zero on purpose.
warnings.simplefilter("ignore", RuntimeWarning)


def run(operation: Operation, layout: str, dtype: str, shape: Shape, case: Any) -> None:
    trials.measure(case, operation, partial(Operands, layout, dtype, shape, case.seed), TIMED)


def cases() -> Iterator[tuple[str, dict[str, Any], Callable[[Any], None]]]:
    matrix = OPERATIONS if MATRIX in SUITES else {}
    presets = [PRESETS[suite] for suite in SUITES if suite != MATRIX]
    names = selectors.select("operation", [*matrix, *(name for it in presets for name in it.operations)])
    layouts, dtypes = selectors.select("layout", LAYOUTS), selectors.select("dtype", DTYPES)
    shapes = selectors.shapes()

    for name, layout, dtype, shape in product([it for it in names if it in matrix], layouts, dtypes, shapes):
        axes = {"layout": layout, "dtype": dtype, "shape": str(shape)}
        yield name, axes, partial(run, matrix[name], layout, dtype, shape)
    for preset in presets:
        for name, shape in product([it for it in preset.operations if it in names], shapes):
            for kind, operation in preset.operations[name].items():
                axes = {"shape": str(shape), "input": kind}
                yield name, axes, partial(run, operation, preset.layout, "int64", shape)


def coverage() -> dict[str, list[str]]:
    """A preset is not meant to cover Awkward."""
    return usage.everything() if MATRIX in SUITES else {}
