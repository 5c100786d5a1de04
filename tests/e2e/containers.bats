#!/usr/bin/env bats
# Every kind of workload in Apptainer, on a Debian whose glibc is older than the host's.
# shellcheck disable=SC2016,SC2154 # the jobs' shells expand these, and `run` sets $stderr
# bats file_tags=thorough

load containers
load container-kinds

setup() {
    sandbox
    need_debian_image
}

@test "containers: every kind of workload runs with --containall, with the image's tools" {
    run_every_kind "launcher: apptainer exec --userns --containall $IMAGE"
}

@test "containers: causes, first calls, debug, rerun and bisect work in an image file" {
    mksquashfs "$IMAGE" image.sqfs -quiet -no-compression -e var/cache usr/share/doc
    apptainer sif new image.sif
    apptainer sif add --datatype 4 --parttype 2 --partfs 1 --partarch 2 --groupid 1 image.sif image.sqfs
    local spin='void culprit(void) { for (long i = 0, x = 1; i < TURNS; i++) { x *= 77; __asm__ volatile("" : "+r"(x)); } }'
    commit repo lib.c "${spin/TURNS/5000}"
    commit repo README one
    commit repo lib.c "${spin/TURNS/200000}"
    commit repo README two
    echo '#include <matrix/workload.h>
void culprit(void); MX_BENCH(work) { while (mx_next(mx)) culprit(); }' >bench.c
    cat >job.yaml <<'END'
name: causes
launcher: apptainer exec --userns --containall image.sif
source: repo
files: [bench.c]
variants: {baseline: {ref: HEAD~3}, candidate: {ref: HEAD}}
build: cc -O2 -g $MATRIX_CFLAGS -shared -fPIC lib.c "$MATRIX_FILES/bench.c" -o "$MATRIX_BUILD/bench.so"
workload: {native: "${MATRIX_BUILD}/bench.so"}
measure: {rounds: {max: 12}, trace: true}
END
    WHOLE_JOBS=1 submit 1
    json '.cases[0] | .causes[0].name == "culprit" and .metrics.first_call_ns.value > 0 and .metrics.heap_allocs.value == 0'
    json ".variants[0].environment.image_sha256 == \"$(sha256sum <image.sif | cut -c -64)\""
    run -0 --separate-stderr matrixctl debug 1 work -- sh -c 'cat /etc/debian_version; "$@"' -
    contains "$output" "11."
    contains "$stderr" "made 5 calls"
    run -1 --separate-stderr matrixctl rerun 1 --wait --format json
    json 'all(.variants[]; .environment.build.cached)'
    run -0 --separate-stderr matrixctl bisect 1 --format json
    json ".revision == \"$(git -C repo rev-parse HEAD~)\""
    contains "$(matrixctl logs 5)" "its build uses nothing that was edited"
    nothing_runs_in "$STATE"
}

@test "containers: the fence and the build cache see through a bind, and a virtual environment is reused" {
    commit repo run "echo 1"
    commit repo run "echo 2"
    mkdir inputs && echo first >inputs/text
    printf '%s\n' "name: fence" "source: repo" "variants: {old: {ref: HEAD~}, new: {}}" "${QUICK[@]}" "vars: {script: run}" \
        "launcher: apptainer exec --userns --contain --bind repo:/src,inputs:/inputs $IMAGE" \
        'build: python3 -m venv --without-pip "$MATRIX_BUILD/env"; "$MATRIX_BUILD/env/bin/python" -V; cp /inputs/text made' \
        'workload: {command: cat made; sh $script}' >job.yaml
    submit 1
    submit 3 job.yaml --set script=/src/run
    json '(.error.message | contains("\"old\" is refused: it uses run from the original checkout")) and .variants[0].environment.build.cached'
    echo second >inputs/text
    submit 1
    json '.variants[0].environment.build.cached == false'
    contains "$(matrixctl logs 3)" "$PWD/inputs/text has changed"
}

@test "containers: calls are traced on the leased GPU, with the scripted driver" {
    need_fakes
    mkdir host/1
    gpu_job "${QUICK[@]}" "env: {LD_LIBRARY_PATH: '$LD_LIBRARY_PATH', CUDA_FAKE_DIR: '$CUDA_FAKE_DIR'}" \
        "launcher: apptainer exec --userns --nv --cleanenv --bind $ROOT,$BUILD_DIR,$(realpath "$(toolkit)"):$(toolkit) $IMAGE" <<'END'
MX_BENCH(launches) { while (mx_next(mx)) for (int i = 0; i < 3; i++) spin(mx_stream(mx), 20000); }
END
    sed -i "s/^device:.*/device: '1'/" job.yaml
    submit 0
    counts launches kernel_launches=3
    json ".variants[0].environment | .self_check.passed and .gpu.uuid == \"$(uuid 1)\""
}

@test "containers: a timeout, a killed daemon and an image that changes leave nothing, and no result" {
    cp -a "$(smallest_image)" image
    printf '%s\n' "name: ends" "launcher: apptainer exec --userns --containall $IMAGE" "vars: {limit: 5s}" 'timeout: ${limit}' \
        "workload: {command: \"trap '' TERM; setsid sleep 900 & echo began >&2; sleep 900\"}" >job.yaml
    submit 3
    json '.error.message | contains("timed out")'
    nothing_runs_in "$STATE"
    matrixctl submit job.yaml --set limit=1h
    eventually pgrep -f "^sleep 900"
    kill_daemon
    eventually nothing_runs_in "$STATE"

    STATE=$PWD/another
    printf '%s\n' "name: changes" "launcher: apptainer exec --userns --bind image:/mnt image" "check: echo >/mnt/etc/new" >job.yaml
    submit 3
    json '.error | .cause == "changed_input" and (.message | contains("etc/new changed while the job ran"))'
}
