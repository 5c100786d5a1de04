"""The Python workloads, which are installed into each measured environment.

A case is named KIND:SIZE:PLANT. One call of it makes 20 calls of the kind's inner function, since a call into
NumPy is too long for 100. On the planted side, PLANT is the number of extra inner calls in every five calls,
"spike" to triple every tenth call, or "one_in_N" for every Nth call to add a quarter to the total. Both sides
run the same bytecode; a plant is only data.
"""

from itertools import cycle, repeat

import numpy as np

INNER_CALLS = 20


def compute(length):
    numbers = range(length // 8)

    def inner():
        total = 0.5
        for number in numbers:
            total = total * 0.75 + number
        return total

    return inner


def lookup(length):
    table = {str(number): number for number in range(length * 2)}
    keys = list(table)[::10]
    return lambda: sum(map(table.__getitem__, keys))


def branchy(length):
    numbers = [number * 7919 % 101 for number in range(length // 6)]

    def inner():
        count = 0
        for number in numbers:
            if number < 30:
                count += 1
            elif number > 60:
                count += 2
        return count

    return inner


def allocate(length):
    numbers = range(length // 12)
    return lambda: [[number, {}] for number in numbers]


def numpy_add(length):
    left, right = np.arange(length * 6.0), np.ones(length * 6)
    return lambda: left + right


def numpy_take(length):
    values = np.arange(4096)
    indexes = np.arange(length * 3) * 7919 % len(values)
    return lambda: values[indexes]


KINDS = {kind.__name__: kind for kind in (compute, lookup, branchy, allocate, numpy_add, numpy_take)}


def inner_calls(plant):
    """How many inner calls each call of a cycle makes."""
    if plant == "spike":
        return [INNER_CALLS] * 9 + [3 * INNER_CALLS]
    if plant.startswith("one_in_"):
        period = int(plant.rpartition("_")[2])
        return [INNER_CALLS] * (period - 1) + [INNER_CALLS + period * INNER_CALLS // 4]
    return [INNER_CALLS + (int(plant) + turn) // 5 for turn in range(5)] * 2


def make(name, planted):
    """Returns the function to time. Its result is the same with any plant."""
    kind, size, plant = name.split(":")
    inner = KINDS[kind](80 + int(size) * 17 % 41)
    counts = cycle(inner_calls(plant if planted else "0"))

    def call():
        for _ in repeat(None, next(counts)):
            result = inner()
        return result

    return call
