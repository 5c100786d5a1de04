"""What the analysis selects, and how it bins. Momenta and masses are in GeV."""

from __future__ import annotations

import numpy as np

MUON_PT, MUON_ETA = 20, 2.4
JET_PT = 30
SEPARATION = 0.4  # a jet that is nearer to a selected muon, in eta and phi, is dropped
Z_MASS = 91.19

# The outer bins take all that is left.
EDGES = {
    "mass": np.append(np.linspace(0, 200, 41), np.inf),
    "jets": np.append(np.arange(9) - 0.5, np.inf),
    "jet_pt_sum": np.append(np.linspace(-10, 590, 31), np.inf),
}
