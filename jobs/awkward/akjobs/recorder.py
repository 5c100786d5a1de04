"""Large inputs for most kernels, recorded from the calls that public operations make.

The specification has no lengths, and its roles are too vague to generate inputs from. So every operation is
surveyed at a small shape, and for each kernel the one that gave it most to do is run again at the real shape.
Versions call their kernels differently, so the first side to run records, and all sides replay its recording.
"""

from __future__ import annotations

import pickle
import warnings
import zlib
from contextlib import ExitStack, suppress
from functools import lru_cache
from typing import Any, Callable, NamedTuple

import awkward as ak
import numpy as np
from awkward._kernels import NumpyKernel
from awkward._nplikes.numpy import Numpy

from . import contracts, exchange, side
from .catalogue import OPERATIONS, Function
from .contracts import Specialization
from .hooks import replaced
from .inputs import UNWRITTEN, Inputs, arrays
from .layouts import DTYPES, LAYOUTS, Operands
from .presets import PRESETS
from .selectors import Shape

_SURVEY_SHAPE = Shape(24, 8)
_SURVEY_DTYPE = "float64"

_Listener = Callable[[Specialization, Inputs], None]


class _Recipe(NamedTuple):
    function: Function
    layout: str
    dtype: str


def _recipes() -> list[_Recipe]:
    # A dtype changes only the kernels at the leaves, which any one layout reaches.
    kinds = [(layout, _SURVEY_DTYPE) for layout in LAYOUTS]
    kinds += [("listoffset", dtype) for dtype in DTYPES if dtype != _SURVEY_DTYPE]
    recipes = [_Recipe(it.function, *kind) for kind in kinds for it in OPERATIONS.values()]
    return recipes + [
        _Recipe(by_input["valid"].function, preset.layout, _SURVEY_DTYPE)
        for preset in PRESETS.values()
        for by_input in preset.operations.values()
    ]


@lru_cache(maxsize=None)
def _by_key() -> dict[tuple[Any, ...], Specialization]:
    return {it.key: it for kernel in contracts.of(side.NAME).kernels.values() for it in kernel.values()}


def _copy(specialization: Specialization, values: tuple[Any, ...], addressed: dict[int, Any]) -> Inputs:
    inputs: Inputs = {}
    for argument, value in zip(specialization.arguments, values):
        if argument.depth == 2:
            # A table is an array of addresses, or a ctypes pointer that NumPy made from one.
            inputs[argument.name] = [addressed[int(entry)].copy() for entry in getattr(value, "_arr", value)]
        elif argument.depth == 1:
            inputs[argument.name] = np.array(value, order="C").reshape(-1).view(argument.dtype)
        else:
            inputs[argument.name] = argument.dtype.type(value).item()
    return inputs


def _watch(recipe: _Recipe, shape: Shape, seed: int, listener: _Listener) -> None:
    """Runs an operation, and passes on each call of a kernel that succeeds."""
    call, empty, address = NumpyKernel.__call__, Numpy.empty, ak.index.Index.ptr.fget
    addressed: dict[int, Any] = {}

    def watched_call(kernel: Any, *values: Any) -> Any:
        specialization = _by_key()[kernel.key]
        inputs = _copy(specialization, values, addressed)
        record = call(kernel, *values)
        if not record.str:
            listener(specialization, inputs)
        return record

    def marked_empty(*args: Any, **kwargs: Any) -> Any:
        """Left as it comes, an output might hold the right answer from an earlier call."""
        array = empty(*args, **kwargs)
        array[...] = np.array(UNWRITTEN).astype(array.dtype)
        return array

    def watched_address(index: Any) -> Any:
        addressed[address(index)] = index.data
        return address(index)

    with ExitStack() as stack:
        stack.enter_context(replaced(NumpyKernel, "__call__", watched_call))
        stack.enter_context(replaced(Numpy, "empty", marked_empty))
        stack.enter_context(replaced(ak.index.Index, "ptr", property(watched_address)))
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        # Many recipes are invalid combinations. A kernel that none reaches is reported as a gap.
        with suppress(Exception):
            recipe.function(ak, Operands(recipe.layout, recipe.dtype, shape, seed, "cpu"))


def _weight(inputs: Inputs) -> float:
    """Ranks calls by the geometric mean of their arrays' lengths: one long array may be barely used."""
    lengths = [len(row) for value in inputs.values() for row in arrays("", value).values()]
    return float(np.mean(np.log1p(lengths)))


@lru_cache(maxsize=None)
def _survey(seed: int) -> dict[str, _Recipe]:
    """The best recipe for each kernel that any reaches."""
    best: dict[str, tuple[float, _Recipe]] = {}
    for recipe in _recipes():

        def listen(specialization: Specialization, inputs: Inputs, recipe: _Recipe = recipe) -> None:
            if (weight := _weight(inputs)) > best.get(specialization.kernel, (0,))[0]:
                best[specialization.kernel] = (weight, recipe)

        _watch(recipe, _SURVEY_SHAPE, seed, listen)
    return {kernel: recipe for kernel, (_, recipe) in best.items()}


def _record(kernel: str, shape: Shape, seed: int) -> Inputs | None:
    recipe = _survey(seed).get(kernel)
    found: list[Inputs] = []

    def listen(specialization: Specialization, inputs: Inputs) -> None:
        if specialization.kernel == kernel:
            found.append(inputs)

    if recipe:
        _watch(recipe, shape, seed, listen)
    return max(found, key=_weight, default=None)


def recording(kernel: str, shape: Shape, seed: int) -> Inputs | None:
    """The job's one recording of the kernel at this shape, or None if no operation reaches the kernel."""
    path = exchange.folder() / f"{kernel}-{shape.rows}-{shape.width}"
    if not path.exists():
        draft = path.with_suffix(".draft")
        draft.write_bytes(zlib.compress(pickle.dumps(_pack(_record(kernel, shape, seed)), protocol=4), 1))
        draft.rename(path)
    inputs: Inputs | None = _unpack(pickle.loads(zlib.decompress(path.read_bytes())))
    return inputs


# The sides may have different versions of NumPy, which cannot read each other's pickles.
def _pack(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _pack(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_pack(row) for row in value]
    return (value.dtype.name, value.tobytes()) if isinstance(value, np.ndarray) else value


def _unpack(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _unpack(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_unpack(row) for row in value]
    return np.frombuffer(value[1], value[0]) if isinstance(value, tuple) else value
