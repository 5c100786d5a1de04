"""Seeded strings, of which each predicate of `ak.str` holds for some and not for others, at any length."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from awkward import contents
from awkward.index import Index64

# A string is a run of the pieces of one of these.
_ALPHABETS = [
    list("abc"),
    list("ABC"),
    list("0123456789"),
    list(" \t"),
    ["Ab ", "Abb "],
    list("aabbA1 ,"),
    list("abéÉß日𝜋"),  # one to four bytes in UTF-8
    list("1²"),  # digits, and not decimals
    list("1½"),  # numbers, and not digits
]
_STARTS = 1024  # places in an alphabet's text


@lru_cache(maxsize=8)
def strings(count: int, longest: int, seed: int) -> list[str]:
    """Each has from 0 to `longest` characters."""
    random = np.random.default_rng(seed)
    texts = ["".join(random.choice(pieces, longest + _STARTS)) for pieces in _ALPHABETS]
    kinds = random.permutation(count) % len(texts)
    # Half start at the first place, so that many share a long prefix and some are equal.
    starts = random.integers(_STARTS, size=count) * random.integers(2, size=count)
    lengths = random.integers(longest + 1, size=count)
    return [texts[kind][start : start + length] for kind, start, length in zip(kinds, starts, lengths)]


def layout(texts: list[str], *, as_bytes: bool = False) -> Any:
    encoded = [text.encode() for text in texts]
    inner, outer = ("byte", "bytestring") if as_bytes else ("char", "string")
    data = np.frombuffer(b"".join(encoded), np.uint8).copy()
    offsets = Index64(np.cumsum([0, *map(len, encoded)]))
    characters = contents.NumpyArray(data, parameters={"__array__": inner})
    return contents.ListOffsetArray(offsets, characters, parameters={"__array__": outer})
