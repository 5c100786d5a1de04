"""Definitions of the string kernels, for which the specification has only a stub."""

from __future__ import annotations

from itertools import accumulate, groupby
from typing import Callable, List

Numbers = List[int]


def _split(data: Numbers, offsets: Numbers) -> list[bytes]:
    return [bytes(data[start:stop]) for start, stop in zip(offsets, offsets[1:])]


def _store(strings: list[bytes], data: Numbers, offsets: Numbers) -> None:
    joined = b"".join(strings)
    data[: len(joined)] = joined
    offsets[: len(strings) + 1] = accumulate(map(len, strings), initial=0)


def _sort(
    to: Numbers, data: Numbers, offsets: Numbers, _: int, to_offsets: Numbers, ascending: bool, stable: bool
) -> None:
    _store(sorted(_split(data, offsets), reverse=not ascending), to, to_offsets)


def _unique(data: Numbers, offsets: Numbers, _: int, to_offsets: Numbers, to_length: Numbers) -> None:
    strings = [string for string, _ in groupby(_split(data, offsets))]
    _store(strings, data, to_offsets)
    to_length[0] = len(strings) + 1


def _argsort(
    to: Numbers,
    parents: Numbers,
    length: int,
    data: Numbers,
    starts: Numbers,
    stops: Numbers,
    stable: bool,
    ascending: bool,
    is_local: bool,
) -> None:
    for _, group in groupby(range(length), parents.__getitem__):
        rows = list(group)
        order = sorted(rows, key=lambda row: data[starts[row] : stops[row]], reverse=not ascending)
        to[rows[0] : rows[-1] + 1] = [row - rows[0] if is_local else row for row in order]


def _count_code_points(data: Numbers, offsets: Numbers, _: int, most: Numbers) -> None:
    most[0] = max((len(string.decode()) for string in _split(data, offsets)), default=0)


def _to_utf32(data: Numbers, offsets: Numbers, _: int, most: int, to: Numbers) -> None:
    to[:] = [ord(letter) for string in _split(data, offsets) for letter in string.decode().ljust(most, "\0")]


BY_KERNEL: dict[str, Callable[..., None]] = {
    "awkward_NumpyArray_sort_asstrings_uint8": _sort,
    "awkward_NumpyArray_unique_strings": _unique,
    "awkward_ListOffsetArray_argsort_strings": _argsort,
    "awkward_NumpyArray_prepare_utf8_to_utf32_padded": _count_code_points,
    "awkward_NumpyArray_utf8_to_utf32_padded": _to_utf32,
}
