"""Whether a trait that should not matter gives a side an edge.

Two jobs compare the same pair of builds or installs: one gives the trait to the candidate, the other to the
baseline. Whatever else differs between the sides is the same in both, so half the difference of their mean
log ratios is the trait's effect.
"""

from pathlib import Path

import cases
import specs
from verdicts import run_job

PAIRS = {"native": 6, "python": 3}
CASES = 18


def listed_first(spec, side):
    spec["variants"] = {side: spec["variants"][side], **spec["variants"]}
    spec["baseline"] = "baseline"


def long_name(spec, side):
    spec["variants"] = {
        name[0] * (101 if name == side else 1): variant for name, variant in spec["variants"].items()
    }


def large_environment(spec, side):
    spec["variants"][side]["env"]["BALLAST"] = "x" * 3001


def long_interpreter_path(spec, side):
    home = Path(spec["variants"][side]["python"]).parent.parent
    link = home.with_name(home.name + "x" * 101)
    if not link.exists():
        link.symlink_to(home)
    spec["variants"][side]["python"] = str(link / "bin" / "python")


def _swap(context, language, traits):
    names = cases.make(language, CASES)
    for index in range(context.count(PAIRS[language])):
        for trait in traits:
            record = {"language": language, "trait": trait.__name__.replace("_", " ")}
            for side in context.random.sample(("baseline", "candidate"), 2):
                spec = specs.FOR_LANGUAGE[language](context, names, index)
                trait(spec, side)
                record[f"on_{side}"] = run_job(context, spec)
            yield record


def native(context):
    return _swap(context, "native", (listed_first, long_name, large_environment))


def python(context):
    return _swap(context, "python", (listed_first, long_name, large_environment, long_interpreter_path))
