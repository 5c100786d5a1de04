"""One benchmark of an asv suite: its function, and the attributes that say how to run it."""

from __future__ import annotations

import re
from collections import Counter
from types import ModuleType
from typing import Any, Callable, Iterator

from .asv_folder import Axes
from .origin import PLAIN, Origin

_KIND = re.compile(r"(time|timeraw|track|peakmem|mem)_.|(Time|Timeraw|Track|PeakMem|Mem)[A-Z_].")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_MODULE = re.compile(r"(<module '[^']*') from '[^']*'>")
_PLAIN_STRING = re.compile(r"'[^'\\]+'")

_drained: dict[object, list[Any]] = {}


def _to_list(values: Any) -> list[Any]:
    """An iterator gives its values once, and a process asks for each of its cases."""
    if not isinstance(values, Iterator):
        return list(values)
    if values not in _drained:
        _drained[values] = list(values)
    return _drained[values]


def kind_of(name: str) -> str | None:
    """The prefix that makes a function a benchmark, in lower case."""
    match = _KIND.match(name)
    return (match[1] or match[2]).lower() if match else None


def _number_repeats(texts: list[str]) -> list[str]:
    if len(set(texts)) == len(texts):
        return texts
    counts = Counter(texts)
    seen: Counter[str] = Counter()
    numbered = []
    for text in texts:
        numbered.append(f"{text} ({seen[text]})" if counts[text] > 1 else text)
        seen[text] += 1
    return numbered


def _describe(value: object) -> str:
    text = repr(value)
    if isinstance(value, (set, frozenset)) and not all(isinstance(item, (int, float)) for item in value):
        text = text.replace(", ".join(map(repr, value)), ", ".join(sorted(map(_describe, value))))
    return _MODULE.sub(r"\1>", _ADDRESS.sub("", text))


def _name_values(values: list[Any]) -> list[str]:
    """As asv does, less addresses, paths and needless quotes. `import` names asv's results alike."""
    texts = _number_repeats([_describe(value) for value in values])
    taken = set(texts)
    return [
        text[1:-1] if _PLAIN_STRING.fullmatch(text) and text[1:-1] not in taken else text for text in texts
    ]


def _is_spelt_out(value: object) -> bool:
    if isinstance(value, (tuple, list, set, frozenset, dict)):
        return all(map(_is_spelt_out, value.items() if isinstance(value, dict) else value))
    return isinstance(value, PLAIN) or (
        type(value).__module__.startswith("numpy") and "..." not in repr(value)
    )


class Benchmark:
    def __init__(self, name: str, module: ModuleType, owner: str, attribute: str) -> None:
        """Makes a new instance of the class that `owner` names, if it names one."""
        self.name = name
        self.package = module.__name__.partition(".")[0]
        self._place = module, owner, attribute
        holder: Any = getattr(module, owner) if owner else module
        self.is_skipped = bool(getattr(getattr(holder, attribute), "skip_benchmark", False))
        self.instance = holder() if owner and not self.is_skipped else None
        if self.instance is not None:
            holder = self.instance
        self.function: Callable[..., Any] = getattr(holder, attribute)
        self.kind = kind_of(getattr(self.function, "benchmark_name", attribute).rpartition(".")[2])
        self._sources = [self.function, holder, module] if owner else [self.function, module]
        params = _to_list(self.get("params", []))
        is_single = params and not isinstance(params[0], (tuple, list))
        self.params = [params] if is_single else [_to_list(values) for values in params]

    def twin(self) -> Benchmark:
        """The same, with another instance."""
        return Benchmark(self.name, *self._place)

    def get(self, name: str, default: Any = None) -> Any:
        """The function's attribute, or else its instance's, or else its module's."""
        values = (getattr(source, name, None) for source in self._sources)
        return next((value for value in values if value is not None), default)

    def hooks(self, name: str) -> list[Callable[..., object]]:
        """The function's, its instance's and its module's, in any mix of upper and lower case."""
        found = []
        for source in self._sources:
            keys = [key for key in dir(source) if key.lower() == name]
            if len(keys) > 1:
                raise ValueError(f"{self.name} has both {' and '.join(keys)}: keep one")
            found += [getattr(source, key) for key in keys]
        return [hook for hook in found if hook is not None]

    def is_called_once(self) -> bool:
        """Whether asv would time a process's first call, and no other."""
        repeat = self.get("repeat")
        most = repeat[1] if isinstance(repeat, (tuple, list)) else repeat
        return (self.get("number"), most, self.get("warmup_time")) == (1, 1, 0)

    def origin(self, labels: list[str], params: list[object]) -> Origin:
        """A module or a function that is called `version` was imported for another use."""
        module, owner, attribute = self._place
        version = self.get("version")
        is_version = version is not None and not isinstance(version, ModuleType) and not callable(version)
        return Origin(
            "asv",
            module.__file__,
            (owner, attribute) if owner else (attribute,),
            getattr(self.function, "__func__", self.function),
            labels,
            [value for value in params if not _is_spelt_out(value)],
            version=_ADDRESS.sub("", str(version)) if is_version else None,
        )

    def axes(self) -> Axes:
        names = [str(name) for name in self.get("param_names", [])][: len(self.params)]
        names += [f"param{index + 1}" for index in range(len(names), len(self.params))]
        return dict(zip(_number_repeats(names), map(_name_values, self.params)))
