"""Seeded events with muons and jets, as the columns that a file would give."""

from __future__ import annotations

from typing import Any, Dict, NamedTuple

import numpy as np

Columns = Dict[str, Any]


class Particles(NamedTuple):
    offsets: Any  # of each event's particles in the columns
    columns: Columns


class Chunk(NamedTuple):
    weights: Any
    muons: Particles
    jets: Particles


def _particles(random: Any, counts: Any, mean_pt: float) -> Particles:
    offsets = np.concatenate([[0], np.cumsum(counts)])
    total = offsets[-1]
    columns = {
        "pt": 10 + random.exponential(mean_pt, total),
        "eta": random.normal(0, 1.5, total),
        "phi": random.uniform(-np.pi, np.pi, total),
    }
    return Particles(offsets, columns)


def generate(seed: int, number: int, events: int) -> Chunk:
    """The chunk of that number. As with a file's chunks, no two in a row have the same length."""
    random = np.random.default_rng([seed, number])
    length = events + number - 1
    muons = _particles(random, random.poisson(2.5, length), mean_pt=30)
    muons.columns["charge"] = random.choice(np.array([-1, 1], np.int32), muons.offsets[-1])
    jets = _particles(random, random.poisson(4, length), mean_pt=40)
    # Sums of sixty-fourths are exact in any order, so the histograms need no tolerance.
    weights = random.integers(32, 97, length) / 64
    return Chunk(weights, muons, jets)
