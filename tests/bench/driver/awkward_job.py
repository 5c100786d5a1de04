"""A real job at its defaults, against the clock: Awkward Array's public operations in two releases."""

from tools import WORKLOADS

SPEC = WORKLOADS.parents[2] / "jobs" / "awkward" / "operations.yaml"
RELEASES = ("base=2.13.0", "candidate=2.15.1", "packages=numpy")
SETTINGS = (*RELEASES, "suite=matrix", "layout=listoffset", "dtype=float64", "shape=32:8")


def operations(context):
    options = [f"--set={setting}" for setting in SETTINGS]
    context.daemon.run_file(SPEC, *options, "--case=sum", "--rounds=1")  # installs the releases
    for _ in range(context.count(3)):
        yield context.daemon.run_file(SPEC, *options, f"--seed={context.random.getrandbits(32)}")
