"""What each operation uses of the changed code and of the kernels, as seen by running it on the candidate."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from .. import operation_cases
from ..operation_cases import Pick
from ..selectors import Shape
from .change import Change, Code
from .package import INSTALLED

_MOST_CRASHES = 10


class Use(NamedTuple):
    code: dict[Code, int]  # each function that ran, and how many of its changed lines
    kernels: frozenset[str]
    work: int  # calls and kernel lookups

    def touches(self, change: Change) -> bool:
        return bool(self.kernels & change.kernels) or any(it in self.code for it in change.code)

    def shows(self, change: Change) -> int:
        """How much of the change itself ran."""
        return len(self.kernels & change.kernels) + sum(self.code.get(it, 0) for it in change.code)


class Survey:
    def __init__(self, changes: list[Change], shape: Shape) -> None:
        self._code = sorted({code for it in changes for code in it.code})
        self.on_import = Use({}, frozenset(), 0)
        self.imported: set[str] = set()
        self.first: dict[Pick, Use] = {}  # while its inputs were made, and it was called once
        self.warm: dict[Pick, Use] = {}  # in the call that is timed; not of picks that Awkward refuses
        self.crashed: list[str] = []  # operations
        self.unseen: list[str] = []  # those, and the ones that were given up
        modules = sorted({it.module for it in changes if it.module})
        if self._code or modules or any(it.kernels for it in changes):
            seed = int(os.environ["MATRIX_SEED"])
            self._run(
                {"top": str(INSTALLED), "code": self._code, "modules": modules, "shape": shape, "seed": seed}
            )

    def _use(self, use: dict[str, Any]) -> Use:
        return Use(
            {self._code[number]: lines for number, lines in use["code"]},
            frozenset(use["kernels"]),
            use["work"],
        )

    def _run(self, request: dict[str, Any]) -> None:
        picks = operation_cases.picks()
        waiting = list(picks)
        while waiting and len(self.crashed) < _MOST_CRASHES:
            for answer in _trace({**request, "operations": waiting}):
                self.imported.update(answer["imported"])
                if "on_import" in answer:
                    self.on_import = self._use(answer["on_import"])
                    continue
                for pick, uses in zip(picks[waiting.pop(0)], answer["picks"]):
                    self.first[pick] = self._use(uses["first"])
                    if uses["warm"]:
                        self.warm[pick] = self._use(uses["warm"])
            self.crashed += waiting[:1]
            del waiting[:1]
        self.unseen = self.crashed + waiting


def _trace(request: dict[str, Any]) -> list[dict[str, Any]]:
    """The answers up to the tracer's end, however that came."""
    environment = {**os.environ, "device": "cpu", "PYTHONPATH": os.pathsep.join(sys.path)}
    with tempfile.TemporaryDirectory() as folder:
        asked, answers = Path(folder, "request"), Path(folder, "answers")
        asked.write_text(json.dumps(request))
        command = [sys.executable, "-m", f"{__package__}.tracer", str(asked), str(answers)]
        subprocess.run(command, env=environment, cwd=folder, check=False)
        return [json.loads(line) for line in answers.read_text().split("\n")[:-1]]
