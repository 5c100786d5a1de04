"""The analysis, in Awkward.

It keeps the events that have two good muons of opposite charge. For each, it fills the mass of the pair that
is nearest to the Z's, the number of jets away from the muons, and the sum of those jets' momenta.
"""

from __future__ import annotations

from typing import Any

import awkward as ak
import numpy as np

from .. import device
from . import cuts
from .events import Chunk, Particles


def _lists(particles: Particles) -> Any:
    columns = [ak.contents.NumpyArray(column) for column in particles.columns.values()]
    records = ak.contents.RecordArray(columns, list(particles.columns))
    return device.upload(ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(particles.offsets), records)))


def _pair_masses(muons: Any) -> Any:
    one, other = ak.unzip(ak.combinations(muons, 2))
    opening = np.cosh(one.eta - other.eta) - np.cos(one.phi - other.phi)
    return np.sqrt(2 * one.pt * other.pt * opening)[one.charge != other.charge]


def _away_from(jets: Any, muons: Any) -> Any:
    jet, muon = ak.unzip(ak.cartesian([jets, muons], nested=True))
    turn = (jet.phi - muon.phi + np.pi) % (2 * np.pi) - np.pi
    return jets[ak.all(np.hypot(jet.eta - muon.eta, turn) > cuts.SEPARATION, axis=2)]


def _fill(name: str, values: Any, weights: Any) -> Any:
    arrays, edges = device.ARRAYS, cuts.EDGES[name]
    bins = arrays.searchsorted(arrays.asarray(edges), device.plain(values).astype(float), side="right") - 1
    return device.download(arrays.bincount(bins, device.plain(weights), len(edges) - 1))


def histograms(chunk: Chunk) -> dict[str, Any]:
    """Takes the chunk to the device, and gives its weighted histograms on the host."""
    muons, jets = _lists(chunk.muons), _lists(chunk.jets)
    weights = device.upload(ak.from_numpy(chunk.weights))
    muons = muons[(muons.pt > cuts.MUON_PT) & (abs(muons.eta) < cuts.MUON_ETA)]
    masses = _pair_masses(muons)
    kept = ak.num(masses, axis=1) > 0
    muons, jets, masses, weights = muons[kept], jets[kept], masses[kept], weights[kept]

    nearest = ak.argmin(abs(masses - cuts.Z_MASS), axis=1, keepdims=True, mask_identity=False)
    jets = _away_from(jets[jets.pt > cuts.JET_PT], muons)
    values = {
        "mass": ak.flatten(masses[ak.from_regular(nearest)]),
        "jets": ak.num(jets, axis=1),
        "jet_pt_sum": ak.sum(jets.pt, axis=1),
    }
    return {name: _fill(name, values[name], weights) for name in cuts.EDGES}
