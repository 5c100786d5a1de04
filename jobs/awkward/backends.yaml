# Any of the Awkward jobs three ways, all timed: the candidate's CPU kernels as the reference, the baseline's
# RawKernels, and the candidate's cuda.compute kernels. See docs/awkward.md.
#
#   matrixctl submit jobs/awkward/backends.yaml --set job=operations --set operation='slice_*' --wait \
#       --set base_python=$PWD/raw/bin/python --set candidate_python=$PWD/compute/bin/python
name: awkward-backends-${job}
vars:
  job: migrations # or kernels, operations
  base: 2.9.0 # releases to install
  candidate: 2.13.0
  base_python: "" # or interpreters that have Awkward already
  candidate_python: ""
  base_contracts: "" # folders with kernel-specification.yml and kernel-test-data.json
  candidate_contracts: ""
  interpreter: python3
  # Installed beside a release.
  packages: numpy==2.4.6 cupy-cuda12x==14.3.0 cuda-cccl[cu12]==1.2.1 numba==0.68.1 numba-cuda==0.30.4
  device: gpu
  suite: "" # the job's default
  family: "*"
  kernel: "*"
  specialization: "" # all are checked, and the commonest of each kernel is timed
  operation: "*"
  layout: "*"
  dtype: "*"
  shape: 32:8,4096:8,32:4096 # lists:length
  timed: "yes"
  rtol: 1e-5
  atol: 1e-6
device: ${device}
files: [prepare, akjobs]
variants:
  cpu:
    device: cpu
    env:
      AWKWARD_SIDE: candidate
      AWKWARD_REFERENCE: "yes"
      AWKWARD_VERSION: ${candidate}
      AWKWARD_PYTHON: ${candidate_python}
  raw:
    env: {AWKWARD_SIDE: base, AWKWARD_VERSION: "${base}", AWKWARD_PYTHON: "${base_python}"}
  compute:
    env: {AWKWARD_SIDE: candidate, AWKWARD_VERSION: "${candidate}", AWKWARD_PYTHON: "${candidate_python}"}
baseline: raw
build: AWKWARD_DEVICE=$device sh "$MATRIX_FILES/prepare" "$interpreter" "$packages"
python: ${MATRIX_BUILD}/python
workload: {python: "${job}.py"}
parity: {reference: cpu, time_reference: true, rtol: "${rtol}", atol: "${atol}"}
measure: {stream: default} # where Awkward runs cuda.compute
gate: {max_regression: 1.10, lost: pass} # what cuda.compute lacks so far is counted, and does not block
timeout: 24h
