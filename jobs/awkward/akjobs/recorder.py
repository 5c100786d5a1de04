"""Large inputs for a kernel that has no rule, recorded from the calls that public operations make.

Every operation is surveyed at a small shape, and for each specialization the one that gave it most to do is
run again at the real shape. Operations run in a sandbox, so that a crash is blamed on the operation. Versions
call their kernels differently, so the first side to run records, and all sides replay its recording.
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

from . import contracts, exchange, sandbox, side
from .catalogue import OPERATIONS, Function
from .contracts import Specialization
from .hooks import replaced
from .inputs import UNWRITTEN, Inputs, arrays
from .layouts import DTYPES, LAYOUTS, Operands
from .presets import PRESETS
from .selectors import Shape

_SURVEY_SHAPE = Shape(24, 8)
_SURVEY_DTYPE = "float64"
_SURVEY_SECONDS = 30
_RECORDING_SECONDS = 240

_Listener = Callable[[Specialization, Inputs], None]


class _Recipe(NamedTuple):
    operation: str
    function: Function
    layout: str
    dtype: str

    def __str__(self) -> str:
        return f"the operation {self.operation}[layout={self.layout},dtype={self.dtype}]"


class _Survey(NamedTuple):
    best: dict[str, int]  # for each specialization that is reached, the number of its recipe
    crashes: dict[str, str]  # by recipe


@lru_cache(maxsize=None)
def _recipes() -> list[_Recipe]:
    # A dtype changes only the kernels at the leaves, which any one layout reaches.
    kinds = [(layout, _SURVEY_DTYPE) for layout in LAYOUTS]
    kinds += [("listoffset", dtype) for dtype in DTYPES if dtype != _SURVEY_DTYPE]
    recipes = [_Recipe(name, it.function, *kind) for kind in kinds for name, it in OPERATIONS.items()]
    return recipes + [
        _Recipe(name, by_input["valid"].function, preset.layout, _SURVEY_DTYPE)
        for preset in PRESETS.values()
        for name, by_input in preset.operations.items()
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


def _weigh(number: int, seed: int) -> dict[str, float]:
    """The heaviest call that a recipe makes of each specialization."""
    weights: dict[str, float] = {}

    def listen(specialization: Specialization, inputs: Inputs) -> None:
        weights[specialization.name] = max(_weight(inputs), weights.get(specialization.name, 0))

    _watch(_recipes()[number], _SURVEY_SHAPE, seed, listen)
    return weights


@lru_cache(maxsize=None)
def _survey(seed: int) -> _Survey:
    survey = _Survey({}, {})
    heaviest: dict[str, float] = {}
    for number, recipe in enumerate(_recipes()):
        try:
            weights = sandbox.call(_weigh, number, seed, cpu_seconds=_SURVEY_SECONDS)
        except sandbox.CrashError as crash:
            survey.crashes[str(recipe)] = str(crash)
            continue
        for name, weight in weights.items():
            if weight > heaviest.get(name, 0):
                heaviest[name], survey.best[name] = weight, number
    return survey


def crashes(seed: int) -> dict[str, str]:
    """How each operation ended that did not get through this side's survey."""
    return _survey(seed).crashes


def _heaviest_call(number: int, name: str, shape: Shape, seed: int) -> Inputs | None:
    found: list[Inputs] = []

    def listen(specialization: Specialization, inputs: Inputs) -> None:
        if specialization.name == name:
            found.append(inputs)

    _watch(_recipes()[number], shape, seed, listen)
    return max(found, key=_weight, default=None)


def _record(name: str, shape: Shape, seed: int) -> Inputs | None:
    number = _survey(seed).best.get(name)
    if number is None:
        return None
    try:
        return sandbox.call(_heaviest_call, number, name, shape, seed, cpu_seconds=_RECORDING_SECONDS)
    except sandbox.CrashError as crash:
        raise RuntimeError(f"{_recipes()[number]} {crash} while inputs are gathered from it") from None


def recording(specialization: Specialization, shape: Shape, seed: int) -> Inputs | None:
    """The job's one recording at this shape, or None if no operation reaches the specialization."""
    name = specialization.name
    types = "-".join(kind.__name__ for kind in specialization.key[1:])
    path = exchange.folder() / f"{specialization.kernel}-{types}-{shape.rows}-{shape.width}"
    if not path.exists():
        draft = path.with_suffix(".draft")
        draft.write_bytes(zlib.compress(pickle.dumps(_pack(_record(name, shape, seed)), protocol=4), 1))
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
