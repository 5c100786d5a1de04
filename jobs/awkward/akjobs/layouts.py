"""The arrays that public operations are given: `rows` lists of `width` triples, in thirteen layouts."""

from __future__ import annotations

import tempfile
from functools import cached_property, lru_cache, wraps
from itertools import product
from pathlib import Path
from typing import Any, Callable

import awkward as ak
import numpy as np
from awkward import contents
from awkward.index import Index8, Index64, IndexU8

from . import texts
from .selectors import Shape

DTYPES = ["int64", "float32", "float64", "complex128", "bool"]
TRIPLE = 3
INDEXED_KINDS = {"indexed": contents.IndexedArray, "option": contents.IndexedOptionArray}
# Combinations grow as the square of a list's length.
_SHORT_WIDTH = 8
# Strings grow in length with the width, so their lists do not.
_STRINGS_IN_A_LIST = 8
_MOST_DOUBLED = 60  # their product fits every dtype


@lru_cache(maxsize=32)
def _numbers(dtype: str, count: int, seed: int) -> Any:
    """Multiples of 1/64 up to 1, a tenth of them 0: sums are exact in any order."""
    random = np.random.default_rng(seed)
    real, imaginary = random.integers(-64, 65, (2, count)) * (random.random(count) > 0.1)
    if dtype == "bool":
        return real > 0
    if dtype == "complex128":
        return (real + 1j * imaginary) / 128
    return (real if dtype == "int64" else real / 64).astype(dtype)


def _factors(dtype: str, count: int, seed: int) -> Any:
    """Units, a few of them doubled: products are exact in any order, and neither vanish nor overflow."""
    random = np.random.default_rng(seed)
    doubled = np.isin(np.arange(count), random.integers(count, size=_MOST_DOUBLED))
    if dtype == "bool":
        return ~doubled
    units = random.choice([1, -1, 1j, -1j] if dtype == "complex128" else [1, -1], count)
    return (units * (1 + doubled)).astype(dtype)


def _with_nans(leaves: Any) -> Any:
    if leaves.dtype.kind in "fc":
        leaves.data[3::7] = np.nan
    return leaves


def _lists(content: Any, counts: Any, start: int = 0) -> Any:
    return contents.ListOffsetArray(Index64(start + np.concatenate([[0], np.cumsum(counts)])), content)


def _present(length: int) -> Any:
    return np.arange(length) % 3 != 1


def _optional(content: Any, length: int) -> Any:
    return contents.IndexedOptionArray(Index64(np.where(_present(length), np.arange(length), -1)), content)


def _masked(content: Any, length: int) -> Any:
    return contents.ByteMaskedArray(Index8(_present(length).astype(np.int8)), content, valid_when=True)


def _even(items: Any, shape: Shape, start: int = 0) -> Any:
    return _lists(items, np.full(shape.rows, shape.width), start)


def _starts_and_stops(items: Any, shape: Shape) -> Any:
    starts = np.arange(shape.rows) * shape.width
    return contents.ListArray(Index64(starts), Index64(starts + shape.width), items)


def _indexed(items: Any, shape: Shape, parameters: dict[str, str] | None = None) -> Any:
    backwards = Index64(shape.rows - 1 - np.arange(shape.rows))
    return contents.IndexedArray(backwards, _even(items, shape), parameters=parameters)


def _bit_masked(items: Any, shape: Shape) -> Any:
    bits = IndexU8(np.packbits(_present(shape.rows), bitorder="little"))
    return contents.BitMaskedArray(bits, _even(items, shape), True, shape.rows, lsb_order=True)


def _union(items: Any, shape: Shape) -> Any:
    """Lists and plain numbers, which Awkward cannot merge into one type."""
    rows = np.arange(shape.rows)
    kinds = [_even(items, shape), contents.NumpyArray(rows)]
    return contents.UnionArray(Index8((rows % 2).astype(np.int8)), Index64(rows), kinds)


# Each takes one more item than the shape needs.
LAYOUTS: dict[str, Callable[[Any, Shape], Any]] = {
    "listoffset": _even,
    "list": _starts_and_stops,
    "regular": lambda items, shape: contents.RegularArray(items[: shape.size], shape.width),
    "indexed": _indexed,
    "option": lambda items, shape: _optional(_even(items, shape), shape.rows),
    "byte_mask": lambda items, shape: _masked(_even(items, shape), shape.rows),
    "bit_mask": _bit_masked,
    "union": _union,
    "record": lambda items, shape: contents.RecordArray(
        [_even(items, shape), _even(items[1:], shape)], ["x", "y"]
    ),
    "ragged": lambda items, shape: _lists(items, np.linspace(0, shape.width, shape.rows).astype(np.int64)),
    "empty_lists": lambda items, shape: _lists(items, np.zeros(shape.rows, np.int64)),
    "nonzero_offsets": lambda items, shape: _even(items, shape, start=1),
    "categorical": lambda items, shape: _indexed(items, shape, {"__array__": "categorical"}),
}


def _projection(leaves: Any, shape: Shape, outer: str, inner: str, valid: bool) -> Any:
    def index(kind: str, values: Any) -> Any:
        return np.where(np.arange(len(values)) % 4 == 1, -1, values) if kind == "option" else values

    field = INDEXED_KINDS[inner](Index64(index(inner, shape.width - 1 - np.arange(shape.width))), leaves)
    selection = index(outer, np.arange(shape.rows) % shape.width)
    if not valid:
        selection[shape.rows // 2] = shape.width
    return ak.Array(INDEXED_KINDS[outer](Index64(selection), contents.RecordArray([field], ["x"])))


def categorical(categories: Any, backend: str) -> Any:
    """An array that has each category once. It is valid only if no two of those are equal."""
    content = ak.to_layout(categories)
    index = Index64(np.arange(len(content)))
    return ak.Array(
        contents.IndexedArray(index, content, parameters={"__array__": "categorical"}), backend=backend
    )


def _operand(make: Callable[[Operands], Any]) -> cached_property[Any]:
    """An array that is made on the CPU when first used, and then kept on the operands' backend."""

    @wraps(make)
    def place(self: Operands) -> Any:
        return ak.to_backend(ak.Array(make(self)), self.backend)

    return cached_property(place)


class Operands:
    """One case's arrays. An operation's first call makes those that it needs, so that call is never timed."""

    def __init__(self, layout: str, dtype: str, shape: Shape, seed: int, backend: str) -> None:
        self.layout, self.dtype, self.shape, self.seed, self.backend = layout, dtype, shape, seed, backend
        self.rows, self.width = shape
        self._made: dict[Callable[[Operands], Any], Any] = {}

    def once(self, make: Callable[[Operands], Any]) -> Any:
        """An operand of the operation's own making."""
        if make not in self._made:
            self._made[make] = make(self)
        return self._made[make]

    def _leaves(self, count: int) -> Any:
        return contents.NumpyArray(_numbers(self.dtype, count, self.seed).copy())

    def _arrange(self, items: Any) -> Any:
        return LAYOUTS[self.layout](items, self.shape)

    def _triples(self, shape: Shape) -> Any:
        return contents.RegularArray(self._leaves((shape.size + 1) * TRIPLE), TRIPLE)

    def _other_triples(self) -> Any:
        triples = self._triples(self.shape)
        triples.content.data[::4] = np.roll(triples.content.data[::4], 1)
        return triples

    def _each_item(self, picks: list[Any]) -> Any:
        """A jagged index that picks the same from every item of a list."""
        return ak.Array([picks])[np.zeros(self.width, np.int64)]

    @_operand
    def array(self) -> Any:
        return self._arrange(self._triples(self.shape))

    @_operand
    def other(self) -> Any:
        """The same but for every fourth number, so that a result shows which array it came from."""
        return self._arrange(self._other_triples())

    @_operand
    def short(self) -> Any:
        shape = Shape(self.rows, min(self.width, _SHORT_WIDTH))
        return LAYOUTS[self.layout](self._triples(shape), shape)

    @_operand
    def numbers(self) -> Any:
        """Numbers in place of the triples."""
        return self._arrange(self._leaves(self.shape.size + 1))

    @_operand
    def nans(self) -> Any:
        """Numbers, of which every seventh is NaN where the dtype has one."""
        return self._arrange(_with_nans(self._leaves(self.shape.size + 1)))

    @_operand
    def factors(self) -> Any:
        leaves = contents.NumpyArray(_factors(self.dtype, (self.shape.size + 1) * TRIPLE, self.seed))
        return self._arrange(contents.RegularArray(leaves, TRIPLE))

    @_operand
    def factors_and_nans(self) -> Any:
        leaves = contents.NumpyArray(_factors(self.dtype, self.shape.size + 1, self.seed))
        return self._arrange(_with_nans(leaves))

    @_operand
    def holes(self) -> Any:
        """Numbers, of which an index leaves out a third."""
        return self._arrange(_optional(self._leaves(self.shape.size + 1), self.shape.size + 1))

    @_operand
    def masked(self) -> Any:
        """Numbers, of which a mask leaves out a third."""
        return self._arrange(_masked(self._leaves(self.shape.size + 1), self.shape.size + 1))

    @_operand
    def nested(self) -> Any:
        """Lists of one to three numbers in place of the triples."""
        counts = 1 + np.arange(self.shape.size + 1) % TRIPLE
        return self._arrange(_lists(self._leaves(len(counts) * TRIPLE), counts))

    @_operand
    def mixed(self) -> Any:
        """A union of lists of numbers and lists of triples."""
        rows = np.arange(self.rows)
        kinds = [
            _even(self._leaves(self.shape.size), self.shape),
            _even(self._triples(self.shape), self.shape),
        ]
        return contents.UnionArray(Index8((rows % 2).astype(np.int8)), Index64(rows), kinds)

    def _arrange_texts(self, strings: list[str], *, as_bytes: bool = False) -> Any:
        return LAYOUTS[self.layout](
            texts.layout(strings, as_bytes=as_bytes), Shape(self.rows, _STRINGS_IN_A_LIST)
        )

    @cached_property
    def texts(self) -> list[str]:
        return list(texts.strings(self.rows * _STRINGS_IN_A_LIST + 1, self.width, self.seed))

    @_operand
    def strings(self) -> Any:
        """Lists of eight strings, of up to `width` characters."""
        return self._arrange_texts(self.texts)

    @_operand
    def bytestrings(self) -> Any:
        return self._arrange_texts(self.texts, as_bytes=True)

    @_operand
    def other_strings(self) -> Any:
        """A third are the same as in `strings`, and a third differ only in their last character."""
        edits = [lambda text: text, lambda text: text[:-1] + "z", lambda text: text[1:]]
        return self._arrange_texts([edits[i % 3](text) for i, text in enumerate(self.texts)])

    @_operand
    def vocabulary(self) -> Any:
        return texts.layout(self.texts[::3])

    @_operand
    def numerals(self) -> Any:
        """Numerals of up to three digits in place of the triples."""
        counts = 1 + np.arange(self.shape.size + 1) % TRIPLE
        digits = ord("0") + _numbers("int64", len(counts) * TRIPLE, self.seed) % 10
        characters = contents.NumpyArray(digits.astype(np.uint8), parameters={"__array__": "char"})
        return self._arrange(_lists(characters, counts).with_parameter("__array__", "string"))

    @_operand
    def records(self) -> Any:
        fields = [self._triples(self.shape), self._other_triples()]
        return contents.RecordArray([self._arrange(field) for field in fields], ["a", "b"])

    @cached_property
    def labelled(self) -> Any:
        """Records with a name, a behavior, attributes and named axes."""
        labels = {"behavior": {("__typestr__", "pair"): "Pair"}, "attrs": {"run": 7}}
        return ak.Array(self.records, with_name="pair", named_axis=("event",), **labels)

    @_operand
    def irregular(self) -> Any:
        return _lists(self._leaves(self.shape.size), self.width - (np.arange(self.rows) == self.rows // 2))

    @_operand
    def column(self) -> Any:
        return contents.RegularArray(self._leaves(self.rows), 1)

    @_operand
    def every_row(self) -> Any:
        return np.arange(self.rows)

    @_operand
    def zeros(self) -> Any:
        return np.zeros(self.rows, np.int64)

    @_operand
    def ones(self) -> Any:
        return np.ones(self.rows, np.int64)

    @_operand
    def past_the_end(self) -> Any:
        return np.where(np.arange(self.rows) == self.rows // 2, self.width, 0)

    @_operand
    def ends(self) -> Any:
        return np.array([0, -1])

    @_operand
    def ends_and_none(self) -> Any:
        return [0, None, -1]

    @_operand
    def condition(self) -> Any:
        return np.arange(self.rows) % 2 == 0

    @_operand
    def jagged(self) -> Any:
        return self._each_item([0, -1])

    @_operand
    def jagged_past_the_end(self) -> Any:
        picks = np.where(np.arange(self.width) == self.width // 2, TRIPLE, 0)
        return _lists(contents.NumpyArray(picks), np.ones(self.width, np.int64))

    @_operand
    def picks_with_none(self) -> Any:
        """A jagged index that takes from each row its first item, nothing, and its last."""
        picks = contents.NumpyArray(np.tile([0, 0, -1], self.rows))
        return _lists(_optional(picks, 3 * self.rows), np.full(self.rows, 3))

    @_operand
    def picks_or_none(self) -> Any:
        """A jagged index that takes the first item of some rows, and has no list for the others."""
        return _optional(
            _lists(contents.NumpyArray(np.zeros(self.rows, np.int64)), [1] * self.rows), self.rows
        )

    @_operand
    def deep_picks(self) -> Any:
        """A doubly jagged index that takes the first number of every triple."""
        picks = _lists(
            contents.NumpyArray(np.zeros(self.shape.size, np.int64)), np.ones(self.shape.size, int)
        )
        return _even(picks, self.shape)

    @cached_property
    def grid(self) -> Any:
        """A NumPy array of the shape."""
        return self._leaves(self.shape.size).data.reshape(self.shape)

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="awkward-")

    @cached_property
    def file(self) -> Path:
        """A path that nothing has yet. What is put there is removed with the operands."""
        return Path(self._folder.name, "data")

    @cached_property
    def buffers(self) -> Any:
        return ak.to_buffers(self.array)

    @cached_property
    def projections(self) -> dict[tuple[str, str, bool], Any]:
        """By outer kind, inner kind and validity: `rows` indexes into `width` records of an indexed field."""
        keys = product(INDEXED_KINDS, INDEXED_KINDS, (True, False))
        leaves = self._leaves(self.width)
        return {key: ak.to_backend(_projection(leaves, self.shape, *key), self.backend) for key in keys}
