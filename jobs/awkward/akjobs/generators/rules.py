"""What is known of each kernel's inputs: how to make them, and how to make the kernel refuse them."""

from __future__ import annotations

from typing import Any, Callable, Dict, NamedTuple

from .draw import Draw

# By argument name. It may have more names than a kernel takes, so as to serve several kernels and versions.
Values = Dict[str, Any]
Generator = Callable[[Draw], Values]


class Out(NamedTuple):
    """An output of this length. Lengths are exact, so that a guard page finds any overrun."""

    length: int


class Fault(NamedTuple):
    """One wrong value that the kernel checks for. No other wrong value may be made: a GPU would follow it."""

    argument: str
    value: Callable[[Values, int], int]  # from the valid values, and the position if the argument is an array


class Rule(NamedTuple):
    generate: Generator
    faults: tuple[Fault, ...] = ()
    least_rows: int = 0  # Awkward never calls the kernel with fewer
    is_quadratic: bool = False  # its time grows as the square of the rows


RULES: dict[str, Rule] = {}


def serves(*kernels: str, **options: Any) -> Callable[[Generator], Generator]:
    """Makes a function the generator of these kernels. The options are a Rule's other fields."""

    def register(generate: Generator) -> Generator:
        RULES.update({f"awkward_{kernel}": Rule(generate, **options) for kernel in kernels})
        return generate

    return register


def negative(argument: str) -> Fault:
    return Fault(argument, lambda values, at: -1)


def just_past(argument: str, length: str) -> Fault:
    return Fault(argument, lambda values, at: values[length])


def backwards(starts: str, stops: str) -> Fault:
    return Fault(stops, lambda values, at: values[starts][at] - 1)


def too_short(length: str, stops: str) -> Fault:
    return Fault(length, lambda values, at: values[stops].max() - 1)


def one_more(argument: str) -> Fault:
    return Fault(argument, lambda values, at: values[argument][at] + 1)
