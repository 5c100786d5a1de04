"""A pytest-benchmark suite of the Python kernels."""

import os
import shutil
import subprocess

from tools import WORKLOADS

from .shared import python_with, seconds_of

TITLE, PEER = "pytest-benchmark", "pytest, once on each variant"
LANGUAGE, TARGET = "python", 1
REQUIREMENTS = ("numpy", "pytest==9.2.0", "pytest-benchmark==5.3.1")
SUITE = """
import os

import pytest

import kernels


@pytest.mark.parametrize("name", {names!r})
def test_kernel(benchmark, name):
    assert benchmark(kernels.make(name, os.environ["PLANTED"] == "1")) is not None
"""


def spec(context, names):
    folder = context.scratch / "benchmarks"
    folder.mkdir(exist_ok=True)
    shutil.copy(WORKLOADS / "kernels.py", folder)
    (folder / "test_kernels.py").write_text(SUITE.format(names=names))
    return {
        "name": "pytest",
        "variants": {"baseline": {"env": {"PLANTED": "0"}}, "candidate": {"env": {"PLANTED": "1"}}},
        "python": python_with(*REQUIREMENTS),
        "workload": {"pytest": "benchmarks"},
    }


def peer_seconds(context, names):
    command = [python_with(*REQUIREMENTS), "-m", "pytest", "benchmarks"]

    def run_both():
        for planted in "01":
            env = {**os.environ, "PLANTED": planted}
            subprocess.run(command, cwd=context.scratch, env=env, stdout=subprocess.DEVNULL, check=True)

    return seconds_of(run_both)
