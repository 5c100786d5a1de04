"""As twenty.c. Alone, it prints the time that cProfile finds in each function, as JSON."""

import importlib
import json
import os
import sys

TURNS, MORE_TURNS = 250, 150


def prepare(plant):
    """The functions are in twenty_parts.py, of which each variant's build writes its own."""
    sys.path.insert(0, os.environ["MATRIX_BUILD"])
    parts = importlib.import_module("twenty_parts")
    planted = os.environ["PLANTED"] == "1"
    calls = [
        (getattr(parts, f"part{number}"), [None] * (TURNS + MORE_TURNS * (planted and number == plant)))
        for number in range(20)
    ]

    def work():
        for function, turns in calls:
            function(turns)
        return 1

    return work


def bench_twenty(case):
    case.measure(prepare(case.axes["plant"]))


def write_parts():
    text = "def part{}(turns):\n    x = 0\n    for _ in turns:\n        x ^= 1\n    return x\n\n\n"
    with open(os.environ["MATRIX_BUILD"] + "/twenty_parts.py", "w") as file:
        file.writelines(map(text.format, range(20)))


def profile(plant, calls):
    import cProfile
    import pstats

    work = prepare(plant)
    with cProfile.Profile() as profiler:
        for _ in range(calls):
            work()
    print(json.dumps({key[2]: row[2] for key, row in pstats.Stats(profiler).stats.items()}))


if __name__ == "__main__":
    if sys.argv[1:]:
        profile(*map(int, sys.argv[1:]))
    else:
        write_parts()
