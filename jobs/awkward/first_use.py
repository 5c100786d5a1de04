"""What an operation costs the first time, and whether other inputs make it compile again.

matrixd measures each case's first call in a fresh process with empty caches. A case other than `call=first`
has used the operation once in its set-up, so what matrixd takes for its first call is the process's second.
"""

from __future__ import annotations

import importlib.util
from functools import lru_cache, partial
from itertools import combinations, product
from typing import Any, Callable, Iterator, List, NamedTuple

import awkward as ak
import numpy as np
from akjobs import device, selectors, side

Rows = List[List[float]]
Function = Callable[[Any], Any]


class Input(NamedTuple):
    lists: int
    dtype: str


FIRST = Input(1000, "float64")
# Each of the others differs from the first in one respect, besides the addresses of its buffers.
CALLS = {
    "first": FIRST,
    "new_buffers": FIRST,
    "new_length": FIRST._replace(lists=1500),
    "new_type": FIRST._replace(dtype="float32"),
}
LONGEST_LIST = 8
CUT = 2000
NUMBA = "numba_cuda" if side.ON_GPU else "numba"


def make_lists(wanted: Input, seed: int) -> Any:
    """The numbers are whole and all differ, so that sums are exact in any order, and sorts have no ties."""
    random = np.random.default_rng(seed)
    offsets = np.concatenate([[0], np.cumsum(random.integers(0, LONGEST_LIST + 1, wanted.lists))])
    numbers = ak.contents.NumpyArray(random.permutation(offsets[-1]).astype(wanted.dtype))
    return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(offsets), numbers))


def concatenate_options(lists: Any) -> Any:
    firsts = ak.firsts(lists, axis=1)
    return ak.concatenate([firsts, firsts])


@lru_cache(maxsize=None)
def numba_loop_on_cpu() -> Function:
    import numba

    def add_up(lists: Any, sums: Any) -> None:
        for row in range(len(lists)):
            for number in lists[row]:
                sums[row] += number

    compiled = numba.njit(add_up)

    def call(lists: Any) -> Any:
        sums = np.zeros(len(lists))
        compiled(lists, sums)
        return sums

    return call


@lru_cache(maxsize=None)
def numba_loop_on_gpu() -> Function:
    from numba import cuda

    def add_up(lists: Any, sums: Any) -> None:
        row = cuda.grid(1)
        if row < len(lists):
            for number in lists[row]:
                sums[row] += number

    ak.numba.register_and_check()
    compiled = cuda.jit(extensions=[ak.numba.cuda])(add_up)
    threads = 32

    def call(lists: Any) -> Any:
        sums = device.ARRAYS.zeros(len(lists))
        compiled[len(lists) // threads + 1, threads](lists, sums)
        return sums

    return call


@lru_cache(maxsize=None)
def numba_builder() -> Function:
    import numba

    def select(lists: Any, builder: Any) -> None:
        for row in lists:
            builder.begin_list()
            for number in row:
                if number > CUT:
                    builder.real(number)
            builder.end_list()

    compiled = numba.njit(select)

    def call(lists: Any) -> Any:
        builder = ak.ArrayBuilder()
        compiled(lists, builder)
        return builder.snapshot()

    return call


class Operation(NamedTuple):
    load: Callable[[], Function]  # imports what it needs, and compiles nothing
    expected: Callable[[Rows], Any]


def sums(rows: Rows) -> list[float]:
    return [sum(row) for row in rows]


def above_cut(rows: Rows) -> Rows:
    return [[number for number in row if number > CUT] for row in rows]


OPERATIONS = {
    "sum": Operation(lambda: partial(ak.sum, axis=1), sums),
    "argmax": Operation(
        lambda: partial(ak.argmax, axis=1),
        lambda rows: [row.index(max(row)) if row else None for row in rows],
    ),
    "sort": Operation(lambda: partial(ak.sort, axis=1), lambda rows: [sorted(row) for row in rows]),
    "mask": Operation(lambda: lambda lists: lists[lists > CUT], above_cut),
    "combinations": Operation(
        lambda: partial(ak.combinations, n=2), lambda rows: [list(combinations(row, 2)) for row in rows]
    ),
    "concatenate": Operation(
        lambda: concatenate_options, lambda rows: 2 * [row[0] if row else None for row in rows]
    ),
    "numba_loop": Operation(numba_loop_on_gpu if side.ON_GPU else numba_loop_on_cpu, sums),
}
if not side.ON_GPU:
    OPERATIONS["numba_builder"] = Operation(numba_builder, above_cut)


def run(name: str, call: str, case: Any) -> None:
    if name.startswith("numba") and not importlib.util.find_spec(NUMBA):
        case.skip(f"needs {NUMBA}: add it to packages, or to the interpreter")
    operation = OPERATIONS[name]
    function = operation.load()
    # It lives as long as the case, so that no later buffer is given one of its addresses.
    earlier = None if call == "first" else device.upload(make_lists(FIRST, case.seed))
    if earlier is not None:
        device.complete(partial(function, earlier))
    on_host = make_lists(CALLS[call], case.seed)
    options = {"expected": operation.expected(on_host.to_list())} if case.verifying else {}
    case.measure(partial(function, device.upload(on_host)), finish=device.FINISH, **options)


def cases() -> Iterator[tuple[str, dict[str, Any], Callable[[Any], None]]]:
    for name, call in product(selectors.select("operation", OPERATIONS), selectors.select("call", CALLS)):
        yield name, {"call": call}, partial(run, name, call)
