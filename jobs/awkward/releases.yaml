# Two released versions of Awkward Array, each installed into a cached environment of its own:
#
#   matrixctl submit jobs/awkward/releases.yaml --set base=2.6.8 --set candidate=2.9.0 --wait
name: awkward-releases
vars:
  base: 2.6.8
  candidate: 2.9.0
  interpreter: python3
  numpy: numpy # a requirement such as numpy==2.2.6 holds NumPy still
variants:
  baseline: {env: {AWKWARD_VERSION: "${base}"}}
  candidate: {env: {AWKWARD_VERSION: "${candidate}"}}
build: |
  "$interpreter" -m venv "$MATRIX_BUILD/venv"
  "$MATRIX_BUILD/venv/bin/python" -m pip install --quiet --only-binary=:all: "awkward==$AWKWARD_VERSION" "$numpy"
python: ${MATRIX_BUILD}/venv/bin/python
workload: {python: releases.py}
axes:
  shape: ["32:8", "4096:8", "32:4096"] # lists:length
parity: {rtol: 1e-12} # a release may add in another order
measure: {budget: 2m}
