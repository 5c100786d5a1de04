"""A folder that the sides of one job share, so that they can be given the same inputs."""

from __future__ import annotations

import hashlib
import os
import shutil
from pathlib import Path

# More jobs of one name than a host has devices to run at once.
_KEPT = 16


def folder() -> Path:
    # Two jobs may have one seed, but each has its own copy of this file.
    job = hashlib.sha256(f"{os.environ['MATRIX_SEED']} {__file__}".encode()).hexdigest()[:16]
    path = Path(os.environ["MATRIX_CACHE"], "exchange", job)
    if not path.exists():
        path.mkdir(parents=True, exist_ok=True)
        for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-_KEPT]:
            shutil.rmtree(old, ignore_errors=True)
    return path
