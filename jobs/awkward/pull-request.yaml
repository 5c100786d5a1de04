# Any of the Awkward jobs on two git refs, each installed by your command. See docs/awkward.md.
#
#   matrixctl submit jobs/awkward/pull-request.yaml --wait --format markdown \
#       --set candidate=refs/pull/$PR/head --set base=main...refs/pull/$PR/head --set suite=indexed \
#       --set packages='numpy==2.4.6 cupy-cuda12x==14.3.0 cuda-cccl[cu12]==1.2.1 numba==0.68.1 numba-cuda==0.30.4 nox' \
#       --set install='nox -s prepare && pip install ./awkward-cpp .'
name: awkward-pull-request-${job}
vars:
  job: migrations # or kernels, operations
  repository: https://github.com/scikit-hep/awkward.git # or the absolute path of a clone
  base: main
  candidate: main
  install: "" # runs in each checkout, with that side's new environment active
  interpreter: python3
  packages: "" # installed first
  device: gpu
  base_backend: raw # on a GPU: raw, compute or shipped
  candidate_backend: compute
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
source: ${repository}
files: [prepare, akjobs]
variants: # the candidate is loaded first, since the baseline reads its fixtures
  candidate: {ref: "${candidate}", env: {AWKWARD_SIDE: candidate}}
  baseline: {ref: "${base}", env: {AWKWARD_SIDE: base}}
baseline: baseline
build: AWKWARD_DEVICE=$device sh "$MATRIX_FILES/prepare" "$interpreter" "$packages" "$install"
python: ${MATRIX_BUILD}/python
workload: {python: "${job}.py"}
parity: {rtol: "${rtol}", atol: "${atol}"}
measure: {stream: default} # where Awkward runs cuda.compute
gate: {max_regression: 1.10}
timeout: 24h
