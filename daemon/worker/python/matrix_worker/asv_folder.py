"""What the processes of an asv job leave for later ones. Each variant has a folder, beside the others'."""

from __future__ import annotations

import marshal
import os
from contextlib import contextmanager, suppress
from typing import Dict, Iterator, List, Tuple

Axes = Dict[str, List[str]]
Entry = Tuple[str, str, str, Axes]  # a benchmark's module, its class or "", and its attribute
Failure = Tuple[
    str, List[str]
]  # why a part of the suite did not load, and the benchmarks that it seems to have
Listing = Tuple[Dict[str, Entry], Dict[str, Failure]]


def _read_lines(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8") as file:
            return file.read().splitlines()
    except FileNotFoundError:
        return []


class Folder:
    def __init__(self, path: str) -> None:
        os.makedirs(path, exist_ok=True)
        self._path = path
        self._probed = {line[1:] for line in _read_lines(self.path("repeats"))}
        self._repeats: dict[str, bool] | None = None
        self._scratches = 0

    def path(self, name: str) -> str:
        return os.path.join(self._path, name)

    def read_listing(self) -> Listing | None:
        try:
            with open(self.path("listing"), "rb") as file:
                listing: Listing = marshal.loads(file.read())
        except FileNotFoundError:
            return None
        return listing

    def write_listing(self, listing: Listing) -> None:
        with open(self.path("listing"), "wb") as file:
            marshal.dump(listing, file)

    def read_texts(self, name: str) -> list[str]:
        """What matrix-run has written: the spec's `globs`, or the `cases` that this process may get."""
        try:
            with open(self.path(name), encoding="utf-8", newline="") as file:
                return file.read().split("\0")[:-1]
        except FileNotFoundError:
            return []

    def was_probed(self, key: str) -> bool:
        return key in self._probed

    def add_probe(self, key: str, *, can_repeat: bool) -> None:
        self._probed.add(key)
        with open(self.path("repeats"), "a", encoding="utf-8") as file:
            file.write(f"{can_repeat:d}{key}\n")

    def can_repeat(self, key: str) -> bool:
        """Whether all variants found that one set-up serves the case's calls. They must be timed alike."""
        if self._repeats is None:
            self._repeats = {}
            parent = os.path.dirname(self._path)
            for variant in os.listdir(parent):
                for line in _read_lines(os.path.join(parent, variant, "repeats")):
                    self._repeats[line[1:]] = self._repeats.get(line[1:], True) and line[0] == "1"
        return self._repeats.get(key, False)

    @contextmanager
    def scratch(self) -> Iterator[str]:
        """An empty folder."""
        while True:
            self._scratches += 1
            path = self.path(f"work-{os.getpid():07}-{self._scratches}")
            with suppress(FileExistsError):  # a process with this number was killed in it
                os.mkdir(path)
                break
        try:
            yield path
        finally:
            try:
                os.rmdir(path)
            except OSError:
                import shutil

                shutil.rmtree(path, ignore_errors=True)
