# Two git refs of Awkward, each installed by your command: finds the kernels and operations that their difference can
# affect, and checks and times those. See docs/awkward-pull-requests.md.
#
#   matrixctl submit jobs/awkward/pull-request.yaml --wait --format markdown \
#       --set candidate=refs/pull/$PR/head --set base=main...refs/pull/$PR/head \
#       --set install='pip install nox && nox -s prepare && pip install ./awkward-cpp .'
name: awkward-pull-request-${job}
vars:
  job: changes # or kernels, migrations or operations, whose cases you select
  repository: https://github.com/scikit-hep/awkward.git # or the absolute path of a clone
  base: main
  candidate: main
  install: "" # runs in each checkout, with that side's new environment active
  interpreter: python3
  packages: pyarrow pandas safetensors # installed first
  device: auto
  base_backend: "" # on a GPU: raw, compute or shipped
  candidate_backend: ""
  unreached: incomplete # or pass: the verdict when no case runs some of the code that changed
  suite: "" # the job's default
  family: "*"
  kernel: "*"
  specialization: "" # all are checked, and the commonest of each kernel is timed
  operation: "*"
  layout: "*"
  dtype: "*"
  shape: 32:8,4096:8,32:4096 # lists:length
  timed: "yes"
  threshold: 5% # the least change that is called faster or slower
  rtol: 1e-5
  atol: 1e-6
device: ${device}
source: ${repository}
diff: true
files: [prepare, akjobs]
variants: # the candidate is loaded first, since it chooses the cases and has the fixtures
  candidate: {ref: "${candidate}", env: {AWKWARD_SIDE: candidate}}
  baseline: {ref: "${base}", env: {AWKWARD_SIDE: base}}
baseline: baseline
build: AWKWARD_DEVICE=$device sh "$MATRIX_FILES/prepare" "$interpreter" "$packages" "$install"
python: ${MATRIX_BUILD}/python
workload: {python: "${job}.py"}
parity: {rtol: "${rtol}", atol: "${atol}"}
measure:
  threshold: ${threshold}
  stream: default # where Awkward runs cuda.compute
gate: {max_regression: 1.10}
timeout: 24h
