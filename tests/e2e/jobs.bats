#!/usr/bin/env bats
# The jobs that ship with matrixd.
# shellcheck disable=SC2154 # `run` sets $stderr

load helpers

@test "every shipped spec is valid, to the parser and to the JSON Schema" {
    local spec python
    python=$(python_with check-jsonschema)
    for spec in "$ROOT"/jobs/*/*.yaml; do
        matrixctl validate "$spec" >/dev/null
    done
    "$python" -m check_jsonschema --schemafile "$ROOT/schema/job.schema.json" "$ROOT"/jobs/*/*.yaml
    printf 'name: x\ncheck: x\nvarients: {}\n' >bad.yaml
    run -1 "$python" -m check_jsonschema --schemafile "$ROOT/schema/job.schema.json" bad.yaml
}

@test "the demo catches its bug and times the other cases" {
    start_daemon
    run -1 --separate-stderr "$ROOT/jobs/demo/run" repository --rounds 6 --format json
    json '[.cases[].parity] == ["passed", "passed", "failed"] and all(.cases[:2][]; .ratio > 0 and .rounds == 6)'
    json '.cases[2].detail | test("out\"\\[0\\].*never written")'
}

# bats test_tags=thorough
@test "two releases of Awkward Array agree, and are installed once" {
    [ -z "${SANITIZED:-}" ] || skip "the installs are not worth repeating under the sanitizers"
    sed 's/^measure:.*/gate: {unsure: pass}/' "$ROOT/jobs/awkward/releases.yaml" >job.yaml
    cp "$ROOT"/jobs/awkward/*.py .
    PIP_COMPILE=no start_daemon
    submit 0 job.yaml --rounds 1
    json '(.cases | length) == 15 and all(.cases[]; .parity == "passed" and .ratio > 0)'
    json '.differences | any(. == {key: "packages.awkward", values: {baseline: "2.6.8", candidate: "2.9.0"}})'
    submit 0 job.yaml --rounds 1 --set base=2.9.0 --set candidate=2.6.8 --case 'sum[shape=32:8]'
    json 'all(.variants[]; .environment.build.cached) and .variants[0].environment.packages.awkward == "2.9.0"'
}

# bats test_tags=thorough
@test "the GPU demo's references run on the CPU, with every pair of index types" {
    cp -r "$ROOT"/jobs/demo/{gpu,compose_arrays.py} .
    sed '/^device:/d; /^  plain:/d; /^  cub:/d; /^gate:/d' "$ROOT/jobs/demo/cub.yaml" >job.yaml
    submit 0 job.yaml --rounds 1
    json '[.cases[].rounds] == [range(18) | 1]'
    sed '/^device:/d; /^  fused:/d' "$ROOT/jobs/demo/cupy.yaml" >job.yaml
    submit 0 job.yaml --rounds 1 --set python="$(python_with numpy)"
    json '[.cases[].parity] == ["passed", "passed"]'
}

# bats test_tags=thorough
@test "the CUDA examples compile, by their job's own command" {
    [ -z "${SANITIZED:-}" ] || skip "nvcc is not sanitized"
    toolkit >/dev/null || skip "needs nvcc"
    PATH=$(toolkit)/bin:$PATH
    # The fused kernel has the plain one's command, and archive.bats compiles and runs it.
    for pair in cub:cub gpu:plain gpu:cpu; do
        build=$(matrixctl validate "$ROOT/jobs/demo/${pair%:*}.yaml" --format json | jq -r '.variants[0].build')
        (cd "$ROOT/jobs/demo" && UNIT=${pair#*:} MATRIX_CUDA_ARCH=90 MATRIX_INCLUDE=$ROOT/schema \
            MATRIX_CFLAGS=-I$ROOT/schema MATRIX_BUILD=$BATS_TEST_TMPDIR NVCC_APPEND_FLAGS="-Werror all-warnings" \
            sh -ec "$build")
        nm -D compose.so | grep -q ' mx_benchmarks$'
        rm compose.so
    done
}

# bats test_tags=thorough
@test "the nightly example names the commit that broke the kernel, at each level" {
    cp -rL "$ROOT"/jobs/{demo,nightly} .
    sed -i 's/^measure:.*/measure: {rounds: 1}/' nightly/nightly.yaml
    run -1 --separate-stderr matrixd --state-dir state -- nightly/run
    [ "$(grep -c 'The first bad commit is .*Take the branches out' <<<"$output")" = 2 ]
    contains "$stderr" "regression in job"
}
