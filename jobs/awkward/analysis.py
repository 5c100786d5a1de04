"""A whole analysis in chunks, in one process.

The case `chunk=N` analyses the chunks before N as its set-up, and chunk N as its call. So the first call that
matrixd measures, in a fresh process, is chunk N as a user meets it, with all that the earlier ones left.
"""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any, Callable, Dict, Iterator

from akjobs import device, selectors
from akjobs.dimuon import columnar, cuts, events, loop

Histograms = Dict[str, Any]

CHUNKS = selectors.count("chunks", least=1)
EVENTS = selectors.count("events", least=100)  # with fewer, a chunk may have none to keep
EMPTY: Histograms = dict.fromkeys(cuts.EDGES, 0)


def merge(totals: Histograms, more: Histograms) -> Histograms:
    return {name: totals[name] + more[name] for name in totals}


def add_chunk(totals: Histograms, chunk: events.Chunk) -> Histograms:
    return merge(totals, columnar.histograms(chunk))


@lru_cache(maxsize=None)
def by_loop(seed: int, number: int) -> Histograms:
    return loop.histograms(events.generate(seed, number, EVENTS))


def expected(seed: int, last: int) -> Histograms:
    totals = EMPTY
    for number in range(1, last + 1):
        totals = merge(totals, by_loop(seed, number))
    return totals


def run(last: int, case: Any) -> None:
    totals = EMPTY
    for number in range(1, last):
        totals = device.complete(partial(add_chunk, totals, events.generate(case.seed, number, EVENTS)))
    chunk = events.generate(case.seed, last, EVENTS)
    options = {"expected": expected(case.seed, last)} if case.verifying else {}
    case.measure(partial(add_chunk, totals, chunk), finish=device.FINISH, **options)


def cases() -> Iterator[tuple[str, dict[str, Any], Callable[[Any], None]]]:
    for number in range(1, CHUNKS + 1):
        yield "analysis", {"events": EVENTS, "chunk": number}, partial(run, number)
