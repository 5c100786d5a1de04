"""The suite `strings`: `ak.str`, and what other operations do with strings and bytestrings."""

from __future__ import annotations

from typing import Any

from . import texts
from .catalogue import BY_LAYOUT, Function, Table, table
from .layouts import Operands, categorical

# The arguments of each function of ak.str, after the strings.
_ARGUMENTS: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(["is_alnum", "is_alpha", "is_ascii", "is_decimal", "is_digit", "is_lower"], ()),
    **dict.fromkeys(["is_numeric", "is_printable", "is_space", "is_title", "is_upper", "length"], ()),
    **dict.fromkeys(["capitalize", "lower", "reverse", "swapcase", "title", "upper", "to_categorical"], ()),
    **dict.fromkeys(["ltrim_whitespace", "rtrim_whitespace", "trim_whitespace", "split_whitespace"], ()),
    **dict.fromkeys(["ltrim", "rtrim", "trim"], ("aA1 ",)),
    **dict.fromkeys(["count_substring", "find_substring", "match_substring", "split_pattern"], ("ab",)),
    **dict.fromkeys(["count_substring_regex", "find_substring_regex", "match_substring_regex"], ("[aA]b+",)),
    **dict.fromkeys(["starts_with", "ends_with"], ("a",)),
    "match_like": ("%a_b%",),
    "extract_regex": ("(?P<first>[a-c]+)(?P<second>[^a])",),
    "split_pattern_regex": ("[a ]+",),
    "replace_substring": ("ab", "é"),
    "replace_substring_regex": ("a+(.)", r"\1-"),
    "replace_slice": (1, 3, "é"),
    "slice": (1, -1, 2),
    "repeat": (2,),
    "join": (", ",),
}


def _call(name: str, arguments: tuple[Any, ...]) -> Function:
    return lambda ak, x: getattr(ak.str, name)(x.strings, *arguments)


def _distinct_and_not(x: Operands) -> list[Any]:
    distinct = list(dict.fromkeys(x.texts))
    return [categorical(texts.layout(it), x.backend) for it in (distinct, [*distinct, distinct[0]])]


_STR: Table = {
    **{name: _call(name, arguments) for name, arguments in _ARGUMENTS.items()},
    "center": lambda ak, x: ak.str.center(x.strings, x.width, "*"),
    "lpad": lambda ak, x: ak.str.lpad(x.strings, x.width, "*"),
    "rpad": lambda ak, x: ak.str.rpad(x.strings, x.width, "*"),
    "is_in": lambda ak, x: ak.str.is_in(x.strings, x.vocabulary),
    "index_in": lambda ak, x: ak.str.index_in(x.strings, x.vocabulary),
    "join_element_wise": lambda ak, x: ak.str.join_element_wise(x.strings, x.other_strings, x.strings),
    "upper_bytestrings": lambda ak, x: ak.str.upper(x.bytestrings),
}

_OTHERS: Table = {
    "strings_equal": lambda ak, x: x.strings == x.other_strings,
    "strings_equal_one": lambda ak, x: x.strings == "a",
    "strings_run_lengths": lambda ak, x: ak.run_lengths(x.numerals),
    "strings_sort_many": lambda ak, x: ak.sort(x.numerals),
    "strings_argsort_many": lambda ak, x: ak.argsort(x.numerals),
    "bytestrings_sort": lambda ak, x: ak.sort(x.bytestrings, ascending=False),
    "bytestrings_to_numpy": lambda ak, x: ak.to_numpy(x.bytestrings),
}

_CATEGORIES: Table = {
    "strings_is_valid_categories": lambda ak, x: [ak.is_valid(it) for it in x.once(_distinct_and_not)],
}

OPERATIONS = {
    **table(_STR, "str.", axes=BY_LAYOUT, needs="pyarrow", device="cpu"),
    **table(_OTHERS, axes=BY_LAYOUT),
    **table(_CATEGORIES, axes=(), answer=[True, False]),
}
