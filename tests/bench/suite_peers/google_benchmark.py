"""A Google Benchmark program, beside one run of it on each variant."""

import shutil

from suite_peers.shared import seconds_of
from tools import WORKLOADS, UnavailableError, output_of

TITLE, PEER, LANGUAGE, TARGET = "Google Benchmark", "one run on each variant", "native", 1
FILES = ("kernels.c", "kernels.h", "google.cc")
BUILD = """
cc -O2 $MATRIX_CFLAGS -c kernels.c -o "$MATRIX_BUILD/kernels.o"
c++ -O2 $MATRIX_CFLAGS google.cc "$MATRIX_BUILD/kernels.o" -lbenchmark -pthread -o "$MATRIX_BUILD/suite"
"""


def spec(context, names):
    for name in FILES:
        shutil.copy(WORKLOADS / name, context.scratch)
    try:
        output_of("env", "MATRIX_BUILD=.", "MATRIX_CFLAGS=", "sh", "-ec", BUILD, cwd=context.scratch)
    except RuntimeError as error:
        raise UnavailableError("a program with Google Benchmark cannot be built") from error
    return {
        "name": "suite",
        "files": FILES,
        "build": BUILD,
        "variants": {"baseline": {"env": {"PLANTED": "0"}}, "candidate": {"env": {"PLANTED": "1"}}},
        "workload": {"google_benchmark": '"$MATRIX_BUILD/suite" $PLANTED ' + " ".join(names)},
    }


def peer_seconds(context, names):
    return seconds_of(lambda: [output_of(context.scratch / "suite", planted, *names) for planted in (0, 1)])
