"""The analysis again, an event at a time and without Awkward: what every variant's histograms must be."""

from __future__ import annotations

import math
from bisect import bisect_right
from itertools import combinations
from types import SimpleNamespace
from typing import Any, Iterator

import numpy as np

from . import cuts
from .events import Chunk, Particles


def _by_event(particles: Particles) -> Iterator[list[Any]]:
    columns = {name: column.tolist() for name, column in particles.columns.items()}
    offsets = particles.offsets.tolist()
    for start, stop in zip(offsets, offsets[1:]):
        yield [SimpleNamespace(**{name: columns[name][at] for name in columns}) for at in range(start, stop)]


def _mass(one: Any, other: Any) -> float:
    return math.sqrt(2 * one.pt * other.pt * (math.cosh(one.eta - other.eta) - math.cos(one.phi - other.phi)))


def _separation(jet: Any, muon: Any) -> float:
    return math.hypot(jet.eta - muon.eta, math.remainder(jet.phi - muon.phi, math.tau))


def _values(muons: list[Any], jets: list[Any]) -> dict[str, float]:
    """Nothing for an event that is not kept."""
    muons = [muon for muon in muons if muon.pt > cuts.MUON_PT and abs(muon.eta) < cuts.MUON_ETA]
    masses = [_mass(one, other) for one, other in combinations(muons, 2) if one.charge != other.charge]
    if not masses:
        return {}
    momenta = [
        jet.pt
        for jet in jets
        if jet.pt > cuts.JET_PT and all(_separation(jet, muon) > cuts.SEPARATION for muon in muons)
    ]
    nearest = min(masses, key=lambda mass: abs(mass - cuts.Z_MASS))
    return {"mass": nearest, "jets": len(momenta), "jet_pt_sum": sum(momenta)}


def histograms(chunk: Chunk) -> dict[str, Any]:
    edges = {name: bins.tolist() for name, bins in cuts.EDGES.items()}
    filled = {name: np.zeros(len(bins) - 1) for name, bins in edges.items()}
    for weight, muons, jets in zip(chunk.weights.tolist(), _by_event(chunk.muons), _by_event(chunk.jets)):
        for name, value in _values(muons, jets).items():
            filled[name][bisect_right(edges[name], value) - 1] += weight
    return filled
