#!/usr/bin/env bats
# What a warm time hides: first calls, CPU time, peaks of memory, builds at run time, and leaks.

load helpers

# shellcheck disable=SC2034 # for `submit`
WHOLE_JOBS=1

# Enough for a verdict on a large change. The calls' own times decide nothing here.
SIX=('measure: {rounds: 6}')
LENIENT='max_regression: 1000, unsure: pass'

# bats test_tags=sanitize
@test "a first call is each case's own, whichever ran first, and is shown, kept and gated" {
    native_job "${SIX[@]}" "gate: {$LENIENT}" <<'END'
#include <unistd.h>
static void lazily(void) { static int done; if (CANDIDATE && !done++) usleep(50000); }
MX_BENCH(one) { while (mx_next(mx)) lazily(); }
MX_BENCH(two) { while (mx_next(mx)) lazily(); }
MX_BENCH(neither) { while (mx_next(mx)) continue; }
END
    submit 0
    json 'all(row("one", "two"); .metrics.first_call_ns | .verdict == "slower" and .value >= 50e6 and .baseline < 25e6 and .low > 1)'
    json 'all(row("one", "two"); any(.changes[]; test("^first call .* → .* ms, [0-9.]+× \\[")))'
    json 'row("neither") | .metrics.first_call_ns.verdict == "same" and .metrics.jit_builds == {baseline: 0, value: 0}'
    run -0 matrixctl results --case two --metric first_call_ns --variant candidate --format csv
    contains "$output" first_call_ns

    sed -i 's/^gate: {/&max_ratio: {first_call_ns: 1.5}, accept: [two], /' job.yaml
    submit 1
    json '[.cases[] | {(.case): .gate}] | add == {one: "fail", two: "pass", neither: "pass"}'
    json '.reasons[0] == "1 case went past gate.max_ratio"'
    json 'any(row("one").notes[]; test("^first_call_ns is .*gate.max_ratio allows 1.5×"))'
}

@test "a first call finds no JIT cache that an earlier process left, unless the spec keeps one" {
    cat >compile <<'END'
mkdir -p "$CUPY_CACHE_DIR" "$TRITON_CACHE_DIR"
if [ "$MATRIX_VARIANT" = candidate ] && mkdir "$CUPY_CACHE_DIR/kernel" 2>/dev/null; then
    echo compiled >>"$LOG"
    sleep 0.2
fi
echo done
END
    printf '%s\n' "name: cache" "variants: {baseline: {}, candidate: {}}" "files: [compile]" "workload: {command: sh compile}" \
        "${QUICK[@]}" "env:" "  LOG: $PWD/builds.log" >job.yaml
    submit 0
    json '.cases[0].metrics | .first_call_ns.value >= 200e6 and .first_call_ns.verdict == "unsure"'
    json '.cases[0].metrics | .cpu_ns.value > 0 and .peak_rss_bytes.value > 0'
    same "$(wc -l <builds.log)" 2

    # shellcheck disable=SC2016 # the spec's variable
    echo '  CUPY_CACHE_DIR: ${MATRIX_CACHE}/cupy' >>job.yaml
    submit 0
    json '.cases[0].metrics.first_call_ns.value > 0'
    same "$(wc -l <builds.log)" 3
}

@test "a peak is the case's own, and not what an earlier case left" {
    python_job "${SIX[@]}" "gate: {$LENIENT, max_ratio: {peak_rss_bytes: 1.2}}" <<'END'
kept = []
def bench_holds(case):
    kept.append(b"x" * (24 << 20) if CANDIDATE else None)
    case.measure(lambda: 1)
def bench_later(case):
    case.measure(lambda: 1)
END
    submit 1
    json 'row("holds") | .gate == "fail" and any(.changes[]; test("^peak memory"))'
    json 'row("holds").metrics.peak_rss_bytes | .verdict == "slower" and (.value - .baseline | . > 22e6 and . < 28e6)'
    json 'row("later") | .gate == "pass" and (.metrics.peak_rss_bytes | .verdict != "slower" and .value < .baseline + 4e6)'
    json 'all(.cases[]; all(.notes[], ""; test("leak") | not))'
}

@test "a peak covers later calls, and no child that loading ran" {
    native_job "${QUICK[@]}" <<'END'
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
static void *volatile kept;
static void use(size_t size) { kept = memset(malloc(size), 1, size); free(kept); }
__attribute__((constructor)) static void load(void) { if (!fork()) { use(48 << 20); _exit(0); } wait(0); }
MX_BENCH(later) { for (int call = 1; mx_next(mx); call++) if (CANDIDATE && call == 10) use(40 << 20); }
END
    submit 0
    json '.cases[0].metrics.peak_rss_bytes | .value - .baseline | . > 38e6 and . < 46e6'
}

@test "a first call is measured where only a round's order shows that it is dear" {
    native_job 'measure: {rounds: 5}' "gate: {$LENIENT}" <<'END'
#include <stdlib.h>
#include <unistd.h>
/* A job that uses a JIT cache takes no first calls from its rounds. */
__attribute__((constructor)) static void load(void) { if (system("mkdir -p $CUPY_CACHE_DIR")) abort(); }
static void lazily(void) { static int done; if (!done++) usleep(60000); }
MX_BENCH(always) { while (mx_next(mx)) lazily(); }
MX_BENCH(newly) { while (mx_next(mx)) if (CANDIDATE) lazily(); }
END
    submit 0
    json 'row("newly").metrics.first_call_ns.value >= 60e6'
}

@test "CPU time has a thread that only some calls start" {
    native_job 'measure: {rounds: 3}' "gate: {$LENIENT}" <<'END'
#include <pthread.h>
#include <time.h>
static double now(void) { struct timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t); return t.tv_sec + t.tv_nsec / 1e9; }
static void spin(double seconds) { for (double end = now() + seconds; now() < end;); }
static void *work(void *unused) { spin(0.002); return 0; }
MX_BENCH(flushes) {
    pthread_t t;
    for (int call = 1; mx_next(mx); call++) {
        spin(0.0001);
        if (CANDIDATE && call % 10 == 0) { pthread_create(&t, 0, work, 0); pthread_join(t, 0); }
    }
}
END
    submit 0
    json '.cases[0].metrics.cpu_ns.ratio > 2'
}

# bats test_tags=sanitize
@test "CPU time has other threads and children, and leaves out sleep" {
    native_job "measure: {rounds: 10, budget: 1s}" "gate: {$LENIENT, max_ratio: {cpu_ns: 1.5}}" <<'END'
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
static double now(void) { struct timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t); return t.tv_sec + t.tv_nsec / 1e9; }
static void *work(void *unused) { if (CANDIDATE) for (double end = now() + 0.002; now() < end;); else usleep(2000); return 0; }
MX_BENCH(thread) { while (mx_next(mx)) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); } }
MX_BENCH(child) { while (mx_next(mx)) { if (!fork()) _exit(!!work(0)); wait(0); } }
MX_BENCH(pool) {
    int ask[2], reply[2];
    char byte = 0;
    if (pipe(ask) || pipe(reply)) return;
    if (!fork()) { close(ask[1]); while (read(ask[0], &byte, 1) > 0 && write(reply[1], &byte, 1 + !!work(0))); _exit(0); }
    while (mx_next(mx) && write(ask[1], &byte, 1) && read(reply[0], &byte, 1));
    close(ask[1]);
    wait(0);
}
END
    submit 1
    json 'row("pool") | .gate == "fail" and .metrics.cpu_ns.verdict == "slower" and any(.changes[]; test("^CPU time"))'
    json 'all(.cases[].metrics.cpu_ns; .value > 1.9e6 and .baseline < .value / 2)'
}

# bats test_tags=sanitize
@test "memory that grows with every call is a leak, and a bounded cache is not" {
    native_job "${QUICK[@]}" <<'END'
#include <stdlib.h>
#include <string.h>
static void *volatile kept;
static void keep(size_t size) { kept = memset(malloc(size), 1, size); }
MX_BENCH(loses) { while (mx_next(mx)) if (CANDIDATE) keep(100 << 10); }
MX_BENCH(always) { while (mx_next(mx)) keep(100 << 10); }
MX_BENCH(caches) { for (int held = 0; mx_next(mx); held++) if (held < 300) keep(100 << 10); }
END
    submit 0
    json '[row("loses").notes[] | select(test("leak"))] | length == 1 and (.[0] | test("^candidate has a leak of (99|10[0-9])[.0-9]* KiB a call"))'
    json 'any(row("loses").changes[]; test("^leak of (99|10[0-9])[.0-9]* KiB a call$"))'
    json 'row("always") | ([.notes[] | select(test("leak"))] | length == 2) and all(.changes[], ""; test("leak") | not)'
    json 'all(row("caches") | .notes[], .changes[], ""; test("leak") | not)'
    contains "$(matrixctl logs 1)" "watching the memory of baseline in caches"
}

@test "a limit that cannot be measured is incomplete, and a fresh process that fails costs only its metrics" {
    python_job "${QUICK[0]}" "gate: {$LENIENT, max_ratio: {first_call_ns: 2}}" <<'END'
def bench_fails(case):
    if CANDIDATE and "MATRIX_JIT_LOG" in os.environ:
        os.abort()
    case.measure(lambda: 1)
END
    submit 3
    json '.state == "done" and .reasons == ["1 case lacked a metric that gate.max_ratio limits"]'
    json '.cases[0] | .parity == "passed" and .metrics.completed_ns.value > 0 and .metrics.cpu_ns.value > 0'
    json '.cases[0].metrics.first_call_ns | .baseline > 0 and .value == null and (.why | test("^a fresh process failed: crash"))'
}

@test "the builds of NVRTC and nvJitLink are counted, whether linked or looked up" {
    local cuda
    cuda=$(toolkit) || skip "no CUDA toolkit"
    native_job "${QUICK[0]}" "gate: {$LENIENT, max_ratio: {jit_builds: 1}}" <<'END'
#include <dlfcn.h>
#include <nvJitLink.h>
#include <nvrtc.h>
static void compile(__typeof__(nvrtcCompileProgram) *build) {
    nvrtcProgram program;
    nvrtcCreateProgram(&program, "__global__ void k() {}", "k.cu", 0, 0, 0);
    build(program, 0, 0);
}
MX_BENCH(links) {
    nvJitLinkHandle link;
    compile(nvrtcCompileProgram);
    nvJitLinkCreate(&link, 1, (const char *[]){ "-arch=sm_80" });
    nvJitLinkComplete(link);
    while (mx_next(mx)) continue;
}
MX_BENCH(looks_up) {
    for (int first = 1; mx_next(mx); first = 0)
        if (first && CANDIDATE) compile(dlsym(dlopen("libnvrtc.so", RTLD_NOW), "nvrtcCompileProgram"));
}
END
    sed -i "s|-lm\$|-fno-plt -I$cuda/include -L$cuda/lib64 -Wl,-rpath,$cuda/lib64 -lnvrtc -lnvJitLink|" job.yaml
    submit 1
    json 'row("links") | .gate == "pass" and .metrics.jit_builds == {baseline: 2, value: 2}'
    json 'row("looks_up") | .gate == "fail" and .metrics.jit_builds == {baseline: 0, value: 1} and any(.changes[]; . == "JIT builds 0 → 1")'
}

# bats test_tags=thorough
@test "Numba's builds are counted, though verifying has left them in its cache" {
    PYTHON=$(python_with numba==0.68.1) python_job "${QUICK[@]}" <<'END'
import numba
@numba.njit(cache=True)
def double(x):
    return 2 * x
@numba.njit(cache=True)
def quadruple(x):
    return double(double(x))
def bench_compiles(case):
    case.measure(lambda: quadruple(1))
END
    sed -i 's/baseline: {}, //' job.yaml
    submit 0
    json '.cases[0].metrics | .jit_builds.value == 2 and .first_call_ns.value > .completed_ns.value'
}

# bats test_tags=thorough
@test "a first call's builds are told from its set-up's, under a wrapper that clears PYTHONPATH" {
    printf '#!/bin/sh\nunset PYTHONPATH\nexec "%s" "$@"\n' "$(python_with numba==0.68.1)" >python
    chmod +x python
    PYTHON=$PWD/python python_job "${QUICK[0]}" "gate: {$LENIENT, max_ratio: {first_call_builds: 1}}" <<'END'
import numba
def bench_moves(case):
    double = numba.njit(lambda x: 2.0 * x)
    double(1)
    if not CANDIDATE:
        double(1j)
    case.measure(lambda: double(1j))
END
    WHOLE_JOBS='' submit 1
    json '.cases[0].metrics | .jit_builds == {baseline: 2, value: 2} and .first_call_builds == {baseline: 0, value: 1}'
    json '.cases[0].changes | any(. == "builds in first call 0 → 1")'
}

@test "memory that a call keeps is told from its peak" {
    native_job "${QUICK[0]}" "gate: {$LENIENT, max_ratio: {held_bytes: 1.5}}" <<'END'
#include <string.h>
#include <sys/mman.h>
enum { SIZE = 16 << 20 };
MX_BENCH(keeps) {
    for (int calls = 0; mx_next(mx); calls++) {
        if (calls) continue;
        void *block = memset(mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, SIZE);
        if (!CANDIDATE) munmap(block, SIZE);
    }
}
END
    WHOLE_JOBS='' submit 1
    json '.cases[0].metrics | .peak_rss_bytes.ratio < 1.2 and (.held_bytes | .verdict == "slower" and .value - .baseline > 15e6)'
    json '.cases[0] | any(.changes[]; startswith("memory held ")) and any(.notes[]; test("^held_bytes is .*allows 1.5×"))'

    sed -i 's/rounds: 1/&, budget: 0.001ms/' job.yaml
    WHOLE_JOBS='' submit 3
    json '.cases[0].metrics.held_bytes | .value == null and (.why | contains("raise measure.budget"))'
    json 'any(.notes[]; startswith("There was no time to measure the first call and memory of 1 case:"))'
}

@test "a cost that the report shows is measured for every case, even of a lone variant in one round" {
    native_job "${QUICK[@]}" 'axes: {n: [1, 2, 3]}' 'report: {metrics: [peak_rss_bytes]}' <<'END'
MX_BENCH(idles) { while (mx_next(mx)) continue; }
END
    sed -i 's/baseline: {env: {CANDIDATE: 0}}, //' job.yaml
    submit 0
    json '[.cases[].metrics.peak_rss_bytes.value > 0] == [true, true, true]'
}

@test "--verdicts-only measures a first call only for its limit, and makes no profile" {
    native_job 'measure: {rounds: 6, profile: all}' "gate: {$LENIENT}" <<'END'
#include <unistd.h>
MX_BENCH(cold) { for (int calls = 0; mx_next(mx); calls++) if (!calls) usleep(CANDIDATE ? 60000 : 6000); }
END
    submit 0 job.yaml --verdicts-only
    json 'row("cold") | .profile == null and (.metrics.first_call_ns | .value == null and (.why | contains("--verdicts-only")))'
    sed -i 's/^gate: {/&max_ratio: {first_call_ns: 1.5}, /' job.yaml
    submit 1 job.yaml --verdicts-only
    json 'row("cold").metrics.first_call_ns.verdict == "slower"'
}
