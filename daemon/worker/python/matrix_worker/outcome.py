"""Turns what a call returned into an outcome file, whose format daemon/runner/job/outcome.h describes."""

from __future__ import annotations

import array
import os
import struct
from collections.abc import Sequence, Set
from contextlib import suppress
from typing import Any, Callable, List

from . import arrays, columns, forms, frames, memory, objects
from .forms import Attribute, Elements, Form, Opaque, Pairs

_MAX_DEPTH = 250
# Objects that refer to one another have more paths through them than could be written. So objects that
# were met before may take only so many values to write again, and so many more for each other value.
_REPEATS_AT_FIRST, _REPEATS_PER_VALUE = 100_000, 20
# From this many on, strings are written as one column.
_MANY_STRINGS = 100
_PRIMITIVES = frozenset([type(None), bool, int, float, complex, str, bytes, bytearray])
_FORMS = frozenset([Elements, Form, Opaque, Pairs])
# By the package that defines a value's class, or one of its bases.
_LIBRARIES: dict[str, Callable[[Any], object]] = {
    "awkward": columns.from_awkward,
    "cupy": arrays.from_cupy,
    "cupyx": arrays.from_cupy,
    "jax": arrays.from_jax,
    "jaxlib": arrays.from_jax,
    "numpy": arrays.from_numpy,
    "pandas": frames.from_pandas,
    "polars": columns.from_polars,
    "pyarrow": columns.from_arrow,
    "scipy": arrays.from_scipy,
    "torch": arrays.from_torch,
    "xarray": frames.from_xarray,
}
# What stands in text for each folder that is the variant's own, innermost first. A suite's loader adds them,
# since the suite's author had no reason to keep such paths out of a result.
aliases: dict[str, str] = {}


class Encoding(List[bytes]):
    """A copy of a value as it is now, in pieces to be written one after another."""

    def __init__(self) -> None:
        super().__init__()
        self.opaque: list[object] = []  # the objects in it that parity cannot look into
        self.has_own_equality = (
            False  # it holds an object whose class, which parity does not know, defines ==
        )


def _packed(values: Sequence[Any], shape: Sequence[int]) -> Elements | None:
    """Numbers that all have one type. Mixed ones stay apart, so that integers stay exact."""
    kinds = set(map(type, values))
    if len(kinds) != 1:
        return None
    if kinds == {float}:
        return Elements("float64", shape, array.array("d", values).tobytes())
    if kinds == {bool}:
        return Elements("bool", shape, bytes(values))
    if kinds == {complex}:
        parts = [part for value in values for part in (value.real, value.imag)]
        return Elements("complex128", shape, array.array("d", parts).tobytes())
    if kinds == {int} and min(values) >= -(2**63) and max(values) < 2**63:
        return Elements("int64", shape, array.array("q", values).tobytes())
    if kinds == {int} and min(values) >= 0 and max(values) < 2**64:
        return Elements("uint64", shape, array.array("Q", values).tobytes())
    return None


def _utf8(text: str) -> bytes:
    for folder, alias in aliases.items():
        text = text.replace(folder, alias)
    return text.encode("utf-8", "surrogatepass")


def _library_of(kind: type) -> Callable[[Any], object] | None:
    for base in kind.__mro__:
        library = _LIBRARIES.get(str(base.__module__).partition(".")[0])
        if library:
            return library
    return None


def _translate(translate: Callable[[Any], object], value: object) -> object:
    try:
        return translate(value)
    except (memory.DeviceError, MemoryError):
        raise
    except Exception:  # a type that its library cannot convert, or a release with other ways
        return Opaque(value)


class _Encoder:
    def __init__(self) -> None:
        self.out = Encoding()
        self._path: dict[int, int] = {}  # for each value that is being written, how many enclose it
        self._seen: dict[int, object] = {}  # objects of unknown classes
        self._repeating = 0  # how many of those enclose what is being written
        self._repeats_left = _REPEATS_AT_FIRST
        self._spelling = 0  # how many keys enclose it

    def _string(self, kind: str, data: bytes) -> None:
        self.out += (f"{kind} {len(data)}\n".encode(), data)

    def _primitive(self, value: Any) -> None:
        if value is None:
            self.out.append(b"none\n")
        elif type(value) is float:
            self.out += (b"array float64\n", struct.pack("d", value))
        elif type(value) is int and -(2**63) <= value < 2**63:
            self.out += (b"array int64\n", struct.pack("q", value))
        elif isinstance(value, str):
            self._string("text", _utf8(value))
        elif isinstance(value, (bytes, bytearray)):
            self._string("bytes", bytes(value))
        elif number := _packed([value], ()):
            self._elements(number)
        else:
            self._string("integer", hex(value).encode())

    def _elements(self, elements: Elements) -> None:
        self.out += (f"{elements.header}\n".encode(), elements.data)

    def _list(self, values: Sequence[Any], depth: int) -> None:
        if packed := _packed(values, (len(values),)):
            self._elements(packed)
        elif len(values) >= _MANY_STRINGS and set(map(type, values)) == {str}:
            strings = list(map(_utf8, values))
            self.out.append(b"lists\n")
            self._list(list(map(len, strings)), depth)
            self._string("text", b"".join(strings))
        else:
            self.out.append(b"list %d\n" % len(values))
            for item in values:
                self.add(item, depth)

    def _spell(self, key: Any, depth: int) -> str:
        """One text for keys that are equal, whatever their types and addresses."""
        if isinstance(key, str):
            return str.__repr__(key)
        if key is None or type(key) in (int, bytes):
            return repr(key)
        if isinstance(key, tuple):
            return "(" + ", ".join([self._spell(item, depth + 1) for item in key]) + ")"
        if forms.is_instance(key, "numpy", "number") or forms.is_instance(key, "numpy", "bool_"):
            key = key if key.dtype.kind == "m" else key.item()
        if isinstance(key, (int, float)):
            return repr(int(key)) if key % 1 == 0 else repr(float(key))
        start = len(self.out)
        self._spelling += 1
        self.add(key, depth)
        self._spelling -= 1
        pieces = self.out[start:]
        del self.out[start:]
        if pieces[0] == b"object\n" and pieces[3] == b"map 0\n" and pieces[4].startswith(b"text"):
            return (pieces[2] + b" " + pieces[5]).decode("utf-8", "surrogatepass")
        import hashlib

        return f"the key with the digest {hashlib.sha256(b''.join(pieces)).hexdigest()[:24]}"

    def _key(self, key: Any, depth: int) -> str:
        if isinstance(key, Attribute):
            return key.text
        if isinstance(key, str) and not key.startswith("<"):
            return str.__str__(key)
        return f"<{self._spell(key, depth)}>"

    def _map(self, pairs: list[tuple[Any, Any]], depth: int, *, sort: bool) -> None:
        if self._spelling:
            pairs = [pair for pair in pairs if not (isinstance(pair[0], Attribute) and pair[0].optional)]
        named = [(self._key(key, depth), item) for key, item in pairs]
        if sort:
            named.sort(key=lambda pair: pair[0])
        self.out.append(b"map %d\n" % len(named))
        for name, item in named:
            self._string("text", _utf8(name))
            self.add(item, depth)

    def _set(self, members: Set[Any], depth: int) -> object:
        def order(member: Any) -> tuple[int, Any]:
            is_number = (
                isinstance(member, (int, float)) or forms.is_instance(member, "numpy", "integer")
            ) and member == member
            return (0, member) if is_number else (1, self._spell(member, depth))

        known = len(self.out.opaque)
        listed = sorted(members, key=order)
        del self.out.opaque[known:]  # writing them will count them
        return forms.titled("a set", listed)

    def _object(self, value: Any, depth: int) -> None:
        library = _library_of(type(value))
        is_repeat = id(value) in self._seen
        if is_repeat and self._repeats_left < 0:
            self._form(Opaque(value), depth)
            return
        if library is None:
            self._seen[id(value)] = value
            self.out.has_own_equality |= objects.has_own_equality(value)
        self._repeating += is_repeat
        self.add(_translate(library or objects.translate, value), depth)
        self._repeating -= is_repeat

    def _form(self, form: Any, depth: int) -> None:
        if isinstance(form, Elements):
            self._elements(form)
        elif isinstance(form, Pairs):
            self._map(form.pairs, depth, sort=False)
        elif isinstance(form, Opaque):
            self.out.opaque.append(form.value)
            self._string("text", b"an object that is not compared")
        else:
            self.out.append(f"{form.header}\n".encode())
            for part in form.parts:
                self.add(part, depth)

    def add(self, value: Any, depth: int) -> None:
        kind = type(value)
        depth += 1
        self._repeats_left += -1 if self._repeating else _REPEATS_PER_VALUE
        if kind in _PRIMITIVES:
            self._primitive(value)
        elif kind in _FORMS:
            self._form(value, depth)
        elif id(value) in self._path:
            self._string(
                "text", b"the value that it is in, %d levels up" % (len(self._path) - self._path[id(value)])
            )
        elif depth > _MAX_DEPTH:
            self._form(Opaque(value), depth)
        else:
            self._path[id(value)] = len(self._path)
            if kind is list or kind is tuple:
                self._list(value, depth)
            elif kind is dict:
                self._map(list(value.items()), depth, sort=True)
            elif isinstance(value, Set):
                self.add(self._set(value, depth), depth)
            else:
                self._object(value, depth)
            del self._path[id(value)]


def encode(value: object) -> Encoding:
    encoder = _Encoder()
    encoder.add(value, 0)
    return encoder.out


def encode_expected(expected: object, value: object) -> Encoding:
    """Here both objects are at hand, so a class's own == can be asked: what it accepts was expected."""
    wanted = encode(expected)
    return encode(value) if wanted.has_own_equality and equal(expected, value) else wanted


def equal(first: object, second: object) -> bool | None:
    """What == says of two objects, or None if it has no opinion beyond their identity."""
    if first is second:
        return True
    if all(type(side).__eq__ is object.__eq__ for side in (first, second)):
        return None
    try:
        return bool(first == second)
    except Exception:
        return None


def write(path: str, parts: dict[str, Encoding]) -> None:
    """Writes encoded values under the labels that a mismatch will name."""
    # ext4 sends a file to disk as it is closed if it was truncated, which takes as long as a short round.
    with suppress(FileNotFoundError):
        os.unlink(path)
    with open(path, "wb") as file:
        file.write(b"map %d\n" % len(parts))
        for label, pieces in parts.items():
            file.writelines(encode(label) + pieces)
