"""Selecting among 100,000 cases with 1,000 globs, as `validate` does it, beside doing so with one."""

import json

from meters import call, print_table

SHAPES = {
    "whole names": "command[rows={0},width={1}]",
    "a start": "command[rows={0},*",
    "a middle": "*rows={0},width={1}*",
    "a long shared start and a short end": "command[rows=*{0},width=?]",
    "single digits": "*{2}*{3}*{4}*{1}]",
}


def seconds(globs, scratch):
    spec = scratch / "job.yaml"
    axes = {"rows": list(range(1000)), "width": list(range(100))}
    spec.write_text(json.dumps({"name": "n", "workload": {"command": "true"}, "axes": axes, "cases": globs}))
    return min(call("matrixctl", "validate", spec) for _ in range(3))


def run(arguments, scratch):
    rows = [["one glob", f"{seconds(['*rows=7,*'], scratch):.2f} s"]]
    for name, shape in SHAPES.items():
        globs = [shape.format(number, number % 100, *str(number).rjust(3, "*")) for number in range(1000)]
        rows.append([f"1,000 with {name}", f"{seconds(globs, scratch):.2f} s"])
    print_table(["Globs", "`matrixctl validate`, which selects twice (target: 2 s)"], *rows)
