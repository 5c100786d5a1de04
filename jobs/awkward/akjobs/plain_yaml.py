"""Reads as much YAML as kernel-specification.yml uses, since a measured interpreter may lack PyYAML.

That is block maps and sequences, flow maps of scalars, and scalars, all of which stay strings. A literal
block keeps its lines, but for blank ones and comments. Other text over several lines is joined with spaces.
"""

from __future__ import annotations

import re
from typing import Any

_ENTRY = re.compile(r"([\w-]+):(?: +(.*))?")
_FLOW_ENTRY = re.compile(r"""([\w-]+): *("[^"]*"|'[^']*'|[^,}]*)""")


def _scalar(text: str) -> str:
    quoted = re.match(r"""(["'])(.*)\1""", text)
    return quoted[2] if quoted else text.partition(" #")[0].strip()


def _inline(text: str) -> Any:
    if text.startswith("{"):
        return {key: _scalar(value) for key, value in _FLOW_ENTRY.findall(text)}
    return [] if text == "[]" else _scalar(text)


class _Reader:
    def __init__(self, text: str) -> None:
        # Last line first, so that the next one is on top: (number, indentation, text).
        self._lines = [
            (number, len(line) - len(line.lstrip(" ")), line.strip())
            for number, line in enumerate(text.splitlines(), 1)
            if line.strip() not in ("", "---") and not line.lstrip().startswith("#")
        ][::-1]

    def _indent(self) -> int:
        return self._lines[-1][1] if self._lines else -1

    def _at_item(self, indent: int) -> bool:
        return self._indent() == indent and self._lines[-1][2].startswith("- ")

    def _literal(self, indent: int) -> str:
        margin, text = self._indent(), ""
        while self._indent() > indent:
            _, own_indent, line = self._lines.pop()
            text += " " * (own_indent - margin) + line + "\n"
        return text

    def _continued(self, text: str, indent: int) -> Any:
        if text in ("|", "|-", "|+"):
            return self._literal(indent)
        while self._indent() > indent:
            text += " " + self._lines.pop()[2]
        return _inline(text)

    def _sequence(self, indent: int) -> list[Any]:
        items = []
        while self._at_item(indent):
            number, _, text = self._lines.pop()
            rest = text[1:].lstrip()
            if _ENTRY.fullmatch(rest):
                self._lines.append((number, indent + len(text) - len(rest), rest))
                items.append(self._block())
            else:
                items.append(self._continued(rest, indent))
        return items

    def _map(self, indent: int) -> dict[str, Any]:
        entries = {}
        while self._indent() == indent:
            number, _, text = self._lines.pop()
            match = _ENTRY.fullmatch(text)
            if not match:
                raise ValueError(f"line {number}: expected KEY: VALUE")
            if match[2] and not match[2].startswith("#"):
                entries[match[1]] = self._continued(match[2], indent)
            else:
                nested = self._indent() > indent or self._at_item(indent)
                entries[match[1]] = self._block() if nested else None
        return entries

    def _block(self) -> Any:
        indent = self._indent()
        return self._sequence(indent) if self._at_item(indent) else self._map(indent)

    def document(self) -> Any:
        value = self._block() if self._lines else None
        if self._lines:
            raise ValueError(f"line {self._lines[-1][0]}: unexpected indentation")
        return value


def load(text: str) -> Any:
    """Raises ValueError, with the line's number, on anything else."""
    return _Reader(text).document()
