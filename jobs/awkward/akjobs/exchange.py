"""A folder that the sides of one job share, so that they can be given the same inputs."""

from __future__ import annotations

import os
from pathlib import Path


def folder() -> Path:
    return Path(os.environ["MATRIX_EXCHANGE"])
