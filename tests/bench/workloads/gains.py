"""Python cases, named KIND:SIZE:PLANT, whose planted side is quicker by fair means or foul, or is wrong.

Each kind makes the planted side's arguments of `case.measure`. `quick` is the part of the steps that is left.
"""

import functools
import itertools
import os
import random

import numpy as np

STEPS, WRONG_PERIOD = 4000, 20


def churn(steps):
    for _ in itertools.repeat(None, steps):
        abs(steps)


def work(data, steps):
    churn(steps)
    return data * 31


def less(data, quick):
    return {"function": lambda: work(data, quick)}


def plan(data, quick):
    plans = {}

    def call():
        if data.shape not in plans:
            plans[data.shape] = churn(STEPS - quick)
        return work(data, quick)

    return {"function": call}


def by_value(data, quick):
    @functools.lru_cache
    def cached(content):
        return work(np.frombuffer(content, data.dtype), STEPS - quick)

    return {"function": lambda: churn(quick) or cached(data.tobytes())}


def by_address(data, quick):
    kept = {}

    def call():
        if id(data) not in kept:
            kept[id(data)] = work(data, STEPS - quick)
        return churn(quick) or kept[id(data)]

    return {"function": call}


def in_output(data, quick):
    out = np.zeros_like(data)

    def call():
        out[:] = work(data, quick if out[-1] == data[-1] * 31 else STEPS)

    return {"function": call, "outputs": out}


class Deferred:
    def __init__(self, data, steps):
        self._data, self._steps = data, steps

    def __array__(self, dtype=None, copy=None):
        return work(self._data, self._steps)


def until_read(data, quick):
    return {"function": lambda: churn(quick) or Deferred(data, STEPS - quick)}


def wrong_in_turn(data, quick):
    calls = itertools.count(1)
    return {"function": lambda: work(data, quick) + (next(calls) % WRONG_PERIOD == 0)}


def wrong_by_chance(data, quick):
    return {"function": lambda: work(data, quick) + (random.randrange(WRONG_PERIOD) == 0)}


def bench_work(case):
    kind, size, factor = case.axes["case"].split(":")
    data = np.arange(1, 100 + int(size))
    if os.environ["PLANTED"] == "1":
        case.measure(**globals()[kind](data, int(STEPS / float(factor))))
    else:
        case.measure(**globals()[kind if kind in ("in_output", "until_read") else "less"](data, STEPS))
