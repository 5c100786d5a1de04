"""The files in which the refs differ, and proof that the install command used them."""

from __future__ import annotations

import os
from importlib import metadata
from pathlib import Path

from .. import side
from ..selectors import SettingError
from .change import Edit
from .package import INSTALLED, SOURCE


def _read(variant: str) -> dict[str, str]:
    top = Path(os.environ["MATRIX_DIFF"], variant)
    return {
        str(it.relative_to(top)): it.read_text("utf-8", "replace") for it in top.rglob("*") if it.is_file()
    }


def edits() -> list[Edit]:
    old, new = _read("baseline"), _read("candidate")
    if not old and not new:
        raise SettingError("base and candidate have the same files: pass --set candidate=REF --set base=REF")
    return [Edit(path, old.get(path), new.get(path)) for path in sorted({*old, *new})]


def _is_from_an_index(name: str) -> bool:
    try:
        return metadata.distribution(name).read_text("direct_url.json") is None
    except metadata.PackageNotFoundError:
        return False


def check_installed(edit: Edit) -> None:
    """Otherwise both variants could run one release, and agree."""
    if edit.path.startswith(("awkward-cpp/", "header-only/")) and _is_from_an_index("awkward_cpp"):
        raise SettingError(
            f"the refs differ in {edit.path}, but the install command took awkward-cpp from a package index: "
            f"let it install ./awkward-cpp"
        )
    own = edit.new if side.NAME == "candidate" else edit.old
    if own is not None and edit.path.startswith(SOURCE) and edit.path.endswith((".py", ".cu")):
        installed = INSTALLED / edit.path[len(SOURCE) :]
        if not installed.exists() or installed.read_text("utf-8", "replace") != own:
            raise SettingError(
                f"{installed} is not the checkout's {edit.path}: let the install command install ."
            )
