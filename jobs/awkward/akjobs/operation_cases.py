"""The cases that check and time public operations, for any job that has chosen some."""

from __future__ import annotations

import warnings
from functools import partial
from itertools import product
from typing import Any, Callable, Dict, Iterable, Iterator, NamedTuple, Tuple

from . import catalogue, classes, conversions, metadata, options, strings, trials
from .catalogue import Operation
from .layouts import DTYPES, LAYOUTS, Operands
from .presets import PRESETS
from .selectors import Shape

Case = Tuple[str, Dict[str, Any], Callable[[Any], None]]

# Between them, these are meant to cover Awkward. No two have an operation of the same name.
GENERAL_SUITES = {
    "matrix": catalogue.OPERATIONS,
    "options": options.OPERATIONS,
    "strings": strings.OPERATIONS,
    "conversions": conversions.OPERATIONS,
    "metadata": metadata.OPERATIONS,
    "classes": classes.OPERATIONS,
}
SUITES = [*GENERAL_SUITES, *PRESETS]
_TYPICAL_LAYOUT, _TYPICAL_DTYPE = "listoffset", "float64"

# Statistics of empty lists divide by zero on purpose.
warnings.simplefilter("ignore", RuntimeWarning)


class Pick(NamedTuple):
    """One operation on one kind of input. A field that is no axis of its cases is empty."""

    name: str
    suite: str
    layout: str = ""
    dtype: str = ""
    input: str = ""


def of_suite(suite: str) -> list[Pick]:
    """Every pick of the suite."""
    if suite in PRESETS:
        operations = PRESETS[suite].operations
        return [Pick(name, suite, input=kind) for name in operations for kind in operations[name]]
    return [
        Pick(name, suite, layout, dtype)
        for name, operation in GENERAL_SUITES[suite].items()
        for layout in (LAYOUTS if "layout" in operation.axes else [""])
        for dtype in (DTYPES if "dtype" in operation.axes else [""])
    ]


def _departures(pick: Pick) -> int:
    """On how many axes the pick is not the typical one."""
    return (pick.layout not in ("", _TYPICAL_LAYOUT)) + (pick.dtype not in ("", _TYPICAL_DTYPE))


def picks() -> dict[str, list[Pick]]:
    """For each operation, the typical pick, and then each other layout, dtype and input once.

    A dtype changes only what happens at the leaves, which any one layout reaches.
    """
    found: dict[str, list[Pick]] = {}
    for suite in SUITES:
        for pick in sorted(of_suite(suite), key=_departures):
            if _departures(pick) <= 1:
                found.setdefault(pick.name, []).append(pick)
    return found


def _operation(pick: Pick) -> Operation:
    if pick.suite in PRESETS:
        return PRESETS[pick.suite].operations[pick.name][pick.input]
    return GENERAL_SUITES[pick.suite][pick.name]


def _operands(pick: Pick, shape: Shape, seed: int, backend: str) -> Operands:
    if pick.suite in PRESETS:
        return Operands(PRESETS[pick.suite].layout, "int64", shape, seed, backend)
    return Operands(pick.layout or _TYPICAL_LAYOUT, pick.dtype or _TYPICAL_DTYPE, shape, seed, backend)


def _run(pick: Pick, shape: Shape, on_gpu: bool, timed: bool, case: Any) -> None:
    make = partial(_operands, pick, shape, case.seed)
    trials.measure(case, "-".join([*pick, str(shape)]), _operation(pick), make, on_gpu=on_gpu, timed=timed)


def cases(picks: Iterable[Pick], shapes: Iterable[Shape], *, on_gpu: bool, timed: bool) -> Iterator[Case]:
    for pick, shape in product(picks, shapes):
        axes = {"layout": pick.layout, "dtype": pick.dtype, "shape": str(shape), "input": pick.input}
        used = {axis: value for axis, value in axes.items() if value}
        yield pick.name, used, partial(_run, pick, shape, on_gpu, timed)


def prepare(pick: Pick, shape: Shape, seed: int) -> Callable[[], object] | None:
    """The call that the pick's case times on the CPU, or None if this version of Awkward refuses it.

    It has been made once, which built its inputs. It returns the error that it is meant to end in.
    """
    return trials.rehearsed(_operation(pick), _operands(pick, shape, seed, "cpu"))
