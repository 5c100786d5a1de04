#!/usr/bin/env bats
# `launcher`: prefixes such as numactl, wrappers that misbehave, and Apptainer on an image with glibc 2.17.
# shellcheck disable=SC2016,SC2154 # the jobs' shells expand these, and `run` sets $stderr

load containers

setup() {
    sandbox
}

# Usage: wrapper NAME <BODY
wrapper() {
    { echo '#!/bin/bash' && cat; } >"$1"
    chmod +x "$1"
}

# Usage: job SPEC_LINE...
job() {
    printf '%s\n' "name: launched" "$@" >job.yaml
}

@test "launcher: workers and their libraries ask for nothing that glibc 2.17 lacks" {
    [[ $(uname -m) == @(x86_64|aarch64) ]] || skip "they are built for older glibcs only on x86-64 and AArch64"
    for file in "$BUILD_DIR"/{matrix-worker,libmatrix-*.so}; do
        objdump -p "$file" | sed -n '/^Version References/,$p' | grep -o 'GLIBC_.*' || true
    done | sort -uV >versions
    same "$(tail -n 1 versions)" GLIBC_2.17
}

@test "launcher: what cannot be supervised or pinned is refused at submit, by name" {
    while IFS='|' read -r launcher said; do
        job "check: 'true'" "launcher: $launcher"
        run -2 matrixctl validate job.yaml
        contains "$output" "job.yaml:3"
        contains "$output" "$said"
    done <<'END'
docker run --rm x|docker cannot be supervised: a server
sudo -u me env A=/b /usr/bin/docker run x|docker cannot
sh -c 'exec docker run x "$@"' -|docker cannot
podman run --rm x|podman cannot be supervised
CONTAINER_HOST=x podman run x|podman cannot
ssh node|ssh cannot
env srun -n 1|Use "executor"
apptainer exec instance://a|an instance outlives
apptainer exec docker://x:latest|apptainer pull image.sif docker://x:latest
${MATRIX_SOURCE}/run|before there is a checkout
module load x; apptainer exec x|no shell runs it
taskset -c $cpus|unknown variable "cpus"
env 'a|each quote closed
[env]|expected one line
END
    job "check: 'true'" "vars: {bind: numactl -N 0}" "launcher: apptainer exec -B /var/lib/docker ~/docker" \
        'variants: {a: {}, b: {launcher: $bind}, c: {launcher: ""},' \
        "  e: {launcher: 'apptainer exec docker://x@sha256:$(printf '%064d' 1)'}}"
    run -0 --separate-stderr matrixctl validate job.yaml --format json
    json '[.variants[:3][].launcher] == ["apptainer exec -B /var/lib/docker ${HOME}/docker", "numactl -N 0", null]'
}

# bats test_tags=sanitize
@test "launcher: a wrapper may drop descriptors, variables, its folder and the exit status, and its costs are not counted" {
    # BALLAST is how many bytes it holds.
    wrapper careless <<'END'
echo "wrapped"
exec 3>&- && cd / && printf -v ballast '%*s' "${BALLAST:-0}" ""
env -i PATH=/usr/bin:/bin WRAPPED=yes "$@" >/dev/null || true
END
    job "launcher: ./careless" "variants: {good: {}, bad: {}}" "axes: {n: [7]}" "${QUICK[@]}" \
        'build: echo $WRAPPED >"$MATRIX_BUILD/made"' 'check: test $WRAPPED$MATRIX_VARIANT = yesgood'
    submit 1
    json '[.variants[].check.status] == ["passed", "failed"] and .variants[0].environment.launcher == "./careless"'
    contains "$(matrixctl logs 1)" wrapped

    job 'variants: {bare: {env: {WRAPPED: "yes"}}, wrapped: {launcher: ./careless, env: {BALLAST: 64000000}}}' \
        "${QUICK[@]}" 'workload: {command: echo $WRAPPED; ls}'
    submit 0
    json '.cases[0] | .parity == "passed" and .metrics.peak_rss_bytes.value < 32e6'
    json 'any(.differences[]; .key == "launcher")'
}

@test "launcher: an edited wrapper builds again, and one that does not run the command, or has a server run it, is refused" {
    wrapper plain <<<'exec "$@"'
    job "launcher: ./plain" "build: 'true'" "check: touch $PWD/ran"
    submit 0
    submit 0
    json '.variants[0].environment.build.cached'
    wrapper plain <<<'exec nice "$@"'
    submit 0
    json '.variants[0].environment.build.cached == false'
    rm ran

    wrapper plain <<<'echo "no such image" >&2'
    submit 3
    json '.error.message | test("launcher of variant \"default\" cannot be used: it exited with status 0 without running.*no such image")'
    mkfifo request reply
    { read -r line <request && eval "$line" && echo >reply; } 3>&- &
    wrapper plain <<<'printf "%q " "$@" >words; echo "$(<words)" >request; read -r <reply'
    submit 3
    json '.error.message | contains("cannot supervise")'
    wait $!
    [ ! -e ran ]
}

@test "launcher: a script always has the job's variables, which a build still lacks, and is told what it wraps" {
    wrapper strict <<'END'
set -eu
echo "$MATRIX_VARIANT $size ${!#}" >>"$LOG_PATH"
exec "$@"
END
    job "launcher: bash strict" "vars: {size: 7}" "env: {LOG_PATH: '$PWD/wrapped'}" "${QUICK[@]}" \
        'build: test -z "$(printenv size MATRIX_VARIANT)"' 'check: test $size = 7' 'workload: {command: test $size = 7}'
    submit 0
    same "$(cut -d - -f 1 wrapped | sort -u | xargs)" "$(echo default\ 7\ {build,check,question,trial,worker})"
    sed -i '/^workload/d' job.yaml
    submit 0
    json '.variants[0].environment.build.cached'
    echo "# edited" >>strict
    submit 0
    json '.variants[0].environment.build.cached == false'
}

@test "launcher: numactl's policy and taskset's CPUs hold in every call, and variants may differ in nothing else" {
    local cpus first last
    numactl --membind=0 true || skip "needs numactl, and a kernel with NUMA"
    cpus=$(numactl --show | sed -n 's/^physcpubind: //p' | xargs)
    first=${cpus%% *} last=${cpus##* }
    python_job "measure: {rounds: 2}" "gate: {unsure: pass, max_regression: 1000}" <<END
def bench_where(case):
    log = open("$PWD/seen", "a", buffering=1)
    policy = open("/proc/self/numa_maps").read().split()[1]
    seen = set()
    def call():
        line = f"{os.environ['MATRIX_VARIANT']} {sorted(os.sched_getaffinity(0))} {policy}\n"
        if line not in seen:
            seen.add(line)
            log.write(line)
    case.measure(call)
END
    sed -i "s/^variants:.*/variants: {baseline: {launcher: taskset -c $first}, candidate: {launcher: numactl -C $last -m 0}}/" job.yaml
    submit 0
    json '.cases[0].ratio > 0'
    same "$(sort -u seen)" "baseline [$first] default"$'\n'"candidate [$last] bind:0"
}

# bats test_tags=sanitize
@test "apptainer: a native workload runs on glibc 2.17 with --containall, and only a changed image builds again" {
    need_apptainer
    cp -a "$(smallest_image)" image
    mkdir "data, set" && echo 7 >"data, set/input"
    cc -shared -fPIC -I"$ROOT/schema" -xc - -o bench.so <<'END'
#include <gnu/libc-version.h>
#include <matrix/workload.h>
#include <stdio.h>
MX_BENCH(version) { printf("glibc %s\n", gnu_get_libc_version()); fflush(stdout); while (mx_next(mx)) {} }
END
    job "launcher: apptainer exec --userns --containall image" "files: [bench.so]" 'data: ["data, set"]' \
        "vars: {input: '$PWD/data, set/input'}" 'env: {PATH: "/own:${PATH}"}' "${QUICK[@]}" \
        'build: read -r n <"$input"; echo "read $n with $PATH"; ! { echo 8 >"$input"; } 2>/dev/null'
    cp job.yaml built.yaml
    echo 'workload: {native: "${MATRIX_FILES}/bench.so"}' >>job.yaml
    echo 'check: "true"' >>built.yaml
    submit 0
    json '.cases[0].metrics.completed_ns.value > 0 and (.variants[0].environment | .compiler == null and (.image | endswith("/image")))'
    local digest
    digest=$(jq -r '.variants[0].environment.image_sha256' <<<"$output")
    run -0 matrixctl logs 1
    contains "$output" "glibc 2.17"
    contains "$output" "read 7 with /own:/usr/local/sbin:"

    touch image/bin/bash
    submit 0 built.yaml
    json ".variants[0].environment | .build.cached and .image_sha256 == \"$digest\""
    echo >image/etc/new
    submit 0 built.yaml
    json ".variants[0].environment | .build.cached == false and (.image_sha256 | length == 64 and . != \"$digest\")"
}

# bats test_tags=sanitize
@test "apptainer: a script may choose the image by a variable, and a program in it that times itself is refused" {
    need_apptainer
    cp -a "$(smallest_image)" image
    { cat image/bin/bash && echo "Failed to match any benchmarks against regex"; } >image/bin/timer
    chmod +x image/bin/timer
    ln -s /bin/timer image/bin/bench
    wrapper inside <<<'exec apptainer exec --userns "$image" "$@"'
    job "launcher: ./inside" "vars: {image: image}" "${QUICK[@]}" 'build: case $(export -p) in *" image="*) exit 1 ;; esac' \
        'workload: {command: bench -c true}'
    submit 3
    json '(.error.message | contains("runs Google Benchmark (/bin/bench)")) and (.variants[0].environment.image | endswith("/image"))'
}

@test "apptainer: a job sees only its leased GPU with --cleanenv, and cancelling it leaves nothing" {
    need_apptainer
    need_fakes
    mkdir host/1
    mkfifo never
    job "launcher: apptainer exec --userns --cleanenv --env CUDA_VISIBLE_DEVICES=0,1 $(smallest_image)" "device: '1'" \
        "check: trap '' TERM; echo \"sees \$CUDA_VISIBLE_DEVICES.\"; read -r <$PWD/never"
    start_daemon
    matrixctl submit job.yaml
    eventually grep -q "^sees" "$STATE/jobs/1/log"
    contains "$(matrixctl logs 1)" "sees $(uuid 1)."
    run -1 nothing_runs_in "$STATE"
    matrixctl cancel 1
    eventually in_state 1 cancelled
    eventually nothing_runs_in "$STATE"
}
