"""Translates the standard library's values, and objects of classes that parity does not know."""

from __future__ import annotations

import array
import collections
import contextlib
import enum
import functools
import io
import os
import struct
import sys
from collections.abc import Mapping, Sequence, ValuesView
from types import FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

from . import forms, memory
from .forms import Attribute, Elements, Form, Opaque, Pairs, is_instance
from .lazy import is_dask_collection

_UNKNOWN = object()
_POINTER_BYTES = struct.calcsize("P")
_BUFFER_KINDS = {
    **dict.fromkeys("bhilqn", "int"),
    **dict.fromkeys("BHILQN", "uint"),
    **dict.fromkeys("efd", "float"),
}
_CACHE_WORDS = frozenset(["cache", "cached", "memo"])
# These say nothing that an array's elements do not, or only where they are.
_ARRAY_ATTRIBUTES = frozenset(
    ["device", "dtype", "itemsize", "nbytes", "ndim", "order", "shape", "size", "strides"]
)
_overlooked: dict[tuple[type, str], bool] = {}


def _slots(kind: type) -> list[Any]:
    """The descriptors of the slots that classes written in Python declare."""
    declaring = [base for base in kind.__mro__ if "__slots__" in vars(base)]
    return [
        slot for base in declaring for slot in vars(base).values() if isinstance(slot, MemberDescriptorType)
    ]


def _is_transparent(kind: type) -> bool:
    """Whether an instance has room for nothing but its attributes, as one of an extension type may."""
    pointers = len(_slots(kind)) + (kind.__dictoffset__ > 0) + (kind.__weakrefoffset__ > 0)
    return not kind.__itemsize__ and kind.__basicsize__ <= object.__basicsize__ + pointers * _POINTER_BYTES


def _is_derived(kind: type, name: str) -> bool:
    if name.startswith("__") or isinstance(getattr(kind, name, None), functools.cached_property):
        return True
    return name.startswith("_") and not _CACHE_WORDS.isdisjoint(name.split("_"))


def _state(value: Any) -> dict[str, Any]:
    """Its attributes, less caches."""
    kind = type(value)
    own = vars(value) if kind.__dictoffset__ else {}
    state = {} if own is value else dict(own)
    for slot in _slots(kind):
        with contextlib.suppress(AttributeError):  # it was never set
            state[slot.__name__] = slot.__get__(value)
    return {name: state[name] for name in sorted(state) if not _is_derived(kind, name)}


def _filled(value: Any) -> list[tuple[Attribute, Any]]:
    """Its public cached properties that have been worked out."""
    kind = type(value)
    own = vars(value) if kind.__dictoffset__ else {}
    names = [name for name in own if isinstance(getattr(kind, name, None), functools.cached_property)]
    return [(Attribute(name, optional=True), own[name]) for name in sorted(names) if name[0] != "_"]


def _is_label(name: str, value: object) -> bool:
    words = value if isinstance(value, (list, tuple)) and value else [value]
    return not name.startswith("_") and all(isinstance(word, str) for word in words)


def labelled(content: object, state: dict[str, Any]) -> object:
    """Text in a public attribute is a label, such as a unit. The others may only be how it is stored."""
    if not state:
        return content
    facts = Pairs((Attribute(name, in_doubt=not _is_label(name, it)), it) for name, it in state.items())
    return Form("converted", "an object", facts, content)


def with_attributes(value: Any, content: object) -> object:
    """For an instance of a subclass of an array, a number or a container."""
    return labelled(content, _state(value))


def _array_state(value: Any) -> dict[str, Any]:
    return {name: it for name, it in _state(value).items() if name not in _ARRAY_ATTRIBUTES}


def _has_lost_names(store: object, content: Any) -> bool:
    """As a table's columns have once it is a list of rows, unless those are records."""
    if not isinstance(store, dict) or not all(isinstance(key, str) for key in store):
        return False
    first = content[0] if isinstance(content, list) and content else content
    return not isinstance(first, dict)


def _converted(value: Any, content: object) -> object:
    """For what an object gave when asked for an array or a list, with whatever that may have left out."""
    state = _array_state(value)
    stores = [
        name
        for name, it in state.items()
        if not (it is None or isinstance(it, (str, int, float)) or _is_label(name, it))
    ]
    if len(stores) == 1 and not _has_lost_names(state[stores[0]], content):
        del state[stores[0]]
    if not _is_transparent(type(value)):
        state["__class__"] = Opaque(value)
    return labelled(content, state)


def _array_protocol(value: Any) -> object:
    """Ragged and nullable arrays say more as lists. They have `to_list`, or `tolist` and no `dtype`."""
    kind = type(value)
    if hasattr(kind, "to_list") or (hasattr(kind, "tolist") and not hasattr(value, "dtype")):
        return _UNKNOWN
    elements: object = memory.from_dlpack(value) or memory.from_cuda_interface(value)
    if elements is None:
        return _UNKNOWN
    return labelled(elements, {name: it for name, it in _array_state(value).items() if _is_label(name, it)})


def _conversion(value: Any) -> object:
    kind = type(value)
    if is_dask_collection(value):
        return value.compute()
    methods = ["to_list", "tolist", "__array__"]
    if hasattr(value, "dtype"):
        methods = ["to_list", "__array__", "tolist"]
    for method in methods:
        if callable(getattr(kind, method, None)):
            content = getattr(value, method)()
            return _UNKNOWN if type(content) is kind else _converted(value, content)
    return _UNKNOWN


def _decimal(value: Any) -> str:
    """Equal numbers give one text. normalize() would round to the context's precision."""
    if not value.is_finite():
        return "NaN" if value.is_nan() else str(value)
    sign, digits, exponent = value.as_tuple()
    kept = "".join(map(str, digits)).rstrip("0")
    if not kept:
        return "0"
    return str(sys.modules["decimal"].Decimal(f"{'-' * sign}{kept}E{exponent + len(digits) - len(kept)}"))


def _time(value: Any) -> str:
    """Those of pandas, which are subclasses, have nanoseconds too."""
    datetime = sys.modules["datetime"]
    if isinstance(value, datetime.timedelta):
        nanoseconds = 1000 * value.microseconds + getattr(value, "nanoseconds", 0)
        return f"{value.days} days + {value.seconds}.{nanoseconds:09} s"
    if isinstance(value, datetime.datetime) and value.utcoffset() is not None:
        return f"{value.astimezone(datetime.timezone.utc).isoformat()}, shown at {value:%z}"
    return str(value.isoformat())


def _buffer(value: Any) -> object:
    view = memoryview(value)
    kind = _BUFFER_KINDS.get(view.format)
    if isinstance(value, memoryview) and view.format == "B" and view.ndim == 1:
        return view.tobytes()
    return (
        Elements(f"{kind}{8 * view.itemsize}", view.shape or (), view.tobytes()) if kind else value.tolist()
    )


def _scalar(value: Any) -> object:
    kind = type(value)
    if isinstance(value, enum.Enum):
        if isinstance(value, (int, str)):
            return forms.titled(kind.__name__, value.value, bare=True, name=value.name)
        return forms.titled(kind.__name__, value.name or value.value)
    if isinstance(value, str):
        return with_attributes(value, str.__str__(value))
    bases: tuple[Any, ...] = (int, float, complex, bytes)
    for base in bases:
        if isinstance(value, base):
            return with_attributes(value, base(value))
    if is_instance(value, "decimal", "Decimal"):
        return forms.titled("Decimal", _decimal(value))
    if any(is_instance(value, "datetime", name) for name in ("date", "time", "timedelta")):
        return forms.titled("time", _time(value))
    if kind.__module__ in ("fractions", "uuid", "ipaddress"):
        return forms.titled(kind.__name__, str(value))
    if isinstance(value, type):
        return forms.titled("class", value.__qualname__)
    if isinstance(value, ModuleType):
        return forms.titled("module", value.__name__)
    if kind in (io.BytesIO, io.StringIO):
        return forms.titled(kind.__name__, value.getvalue())
    if isinstance(value, slice):
        return forms.titled("a slice", [value.start, value.stop, value.step])
    if is_instance(value, "pathlib", "PurePath") or isinstance(value, os.DirEntry):
        return os.fspath(value)
    return labelled(os.fspath(value), _state(value)) if isinstance(value, os.PathLike) else _UNKNOWN


def _record(value: Any) -> object:
    kind = type(value)
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        content = with_attributes(value, list(value))
        return forms.titled("a named tuple", content, bare=True, _fields=", ".join(kind._fields))
    if hasattr(kind, "__dataclass_fields__"):
        fields = {field.name: field.compare for field in sys.modules["dataclasses"].fields(value)}
    elif hasattr(kind, "__attrs_attrs__"):
        fields = {field.name: field.eq for field in value.__attrs_attrs__}
    elif isinstance(value, SimpleNamespace):
        fields = dict.fromkeys(vars(value), True)
    elif isinstance(value, BaseException):
        return forms.titled(kind.__name__, forms.attributes({"args": value.args, **_state(value)}))
    else:
        return _UNKNOWN
    content = {name: getattr(value, name) for name, is_compared in fields.items() if is_compared}
    others = [
        (Attribute(name, in_doubt=True), it) for name, it in _state(value).items() if name not in fields
    ]
    return Form("object", kind.__name__, Pairs(others + _filled(value)), content)


def _container(value: Any) -> object:
    if isinstance(value, (array.array, memoryview)):
        return _buffer(value)
    if isinstance(value, collections.Counter):
        return {key: count for key, count in value.items() if count}
    if isinstance(value, collections.OrderedDict):
        return forms.titled(
            "an ordered map", with_attributes(value, dict(value)), bare=True, keys=list(value)
        )
    if isinstance(value, (dict, list, tuple)):
        return with_attributes(value, dict(value) if isinstance(value, dict) else list(value))
    return _UNKNOWN


def _collection(value: Any) -> object:
    if not isinstance(value, (Mapping, Sequence, ValuesView)):
        return _UNKNOWN
    content = dict(value) if isinstance(value, Mapping) else list(value)
    return content if type(value).__module__ in ("builtins", "collections") else _converted(value, content)


def _equals_itself_without(value: Any, name: str) -> bool:
    kind = type(value)
    with contextlib.suppress(Exception):  # == wanted it
        twin = object.__new__(kind)
        for slot in _slots(kind):
            if slot.__name__ != name and hasattr(value, slot.__name__):
                slot.__set__(twin, slot.__get__(value))
        if kind.__dictoffset__:
            vars(twin).update({key: it for key, it in vars(value).items() if key != name})
        return bool(value == twin) and bool(twin == value)
    return False


def _is_overlooked(value: Any, name: str) -> bool:
    """Whether its class's own == does without an attribute. The first instance that has it decides."""
    kind = type(value)
    # With either of these, a twin could not go without the attribute, or would release what the two share.
    if not has_own_equality(value) or hasattr(kind, "__getattr__") or hasattr(kind, "__del__"):
        return False
    if (kind, name) not in _overlooked:
        is_named = name in kind.__eq__.__code__.co_names
        has_default = hasattr(kind, name) and not isinstance(getattr(kind, name), MemberDescriptorType)
        _overlooked[kind, name] = not is_named and not has_default and _equals_itself_without(value, name)
    return _overlooked[kind, name]


def _plain_object(value: Any) -> object:
    """The attributes of an array that could not be read would say where it is, not what it holds."""
    is_array = hasattr(type(value), "__dlpack__") or hasattr(type(value), "__cuda_array_interface__")
    state = _state(value) if _is_transparent(type(value)) and not is_array else {}
    content = Pairs((Attribute(name, in_doubt=_is_overlooked(value, name)), it) for name, it in state.items())
    content.pairs += _filled(value)
    return forms.titled(type(value).__name__, content) if state else Opaque(value)


def has_own_equality(value: object) -> bool:
    """Whether its class has an == that was written for it, which may overlook some attributes."""
    kind = type(value)
    return isinstance(kind.__eq__, FunctionType) and not hasattr(kind, "__dataclass_fields__")


def translate(value: Any) -> object:
    for way in (_scalar, _record, _container, _array_protocol, _conversion, _collection):
        form = way(value)
        if form is not _UNKNOWN:
            return form
    return _plain_object(value)
