#!/usr/bin/env bats
# The profile pass: which function a change is in. Each plant is several times the rest of its case, and one round
# of timing is enough to ask for a profile.

load helpers

PROFILED=('measure: {rounds: 1, profile: all}' 'gate: {unsure: pass}')
SPIN='#define SPIN(turns) for (long i = 0, x = 1; i < (turns); i++) { x *= 77; __asm__ volatile("" : "+r"(x)); }'

# Usage: blames CASE NAME [EXPRESSION]
# The expression is about that case's first cause.
blames() {
    json "row(\"$1\").causes[0] | .name == \"$2\" and .low_ns < .delta_ns and .delta_ns < .high_ns and .delta_ns > 0 and (${3:-true})"
}

# bats test_tags=sanitize
@test "a slower case is profiled by default, and the function that the diff touched is named with its line" {
    local source="$SPIN
static inline void untouched(long turns) { SPIN(turns) }
static inline void culprit(void)
{
    SPIN(5000)
}
void work(void) { untouched(5000); culprit(); }
void delegate(void) { untouched(1000); }"
    commit repo src/lib.c "$source"
    commit repo src/lib.c "$(sed 's/^    SPIN(5000)/    SPIN(200000)/; s/untouched(1000)/untouched(100000)/' <<<"$source")"
    cat >bench.c <<'END'
#include <matrix/workload.h>
void work(void), delegate(void);
MX_BENCH(work) { while (mx_next(mx)) work(); }
MX_BENCH(delegate) { while (mx_next(mx)) delegate(); }
END
    cat >job.yaml <<'END'
name: causes
source: repo
files: [bench.c]
variants: {baseline: {ref: HEAD~1}, candidate: {ref: HEAD}}
build: cc -O2 -g $MATRIX_CFLAGS -shared -fPIC src/lib.c "$MATRIX_FILES/bench.c" -o "$MATRIX_BUILD/bench.so"
workload: {native: "${MATRIX_BUILD}/bench.so"}
END
    submit 1 job.yaml --artifacts saved
    blames work culprit '.kind == "function" and .file == "src/lib.c" and .line == 3 and .touched and .library == "bench.so"'
    blames delegate untouched '.line == 2 and .touched == false and .calls == null'
    json 'row("work") | (.metrics.completed_ns | .value - .baseline) as $change | .causes[0].delta_ns / $change | . > 0.5 and . < 2'
    json 'row("work").profile | .why == null and .flames[0].depth == 0 and any(.flames[]; .name == "culprit" and .changed)'
    grep -qE '^all;.*;work;culprit [0-9]+$' saved/profiles/work/candidate.folded
    grep -qE '^all;.*;work;untouched [0-9]+$' saved/profiles/work/baseline.folded
    contains "$(matrixctl report 1)" "lib.c:3"

    echo 'measure: {profile: false}' >>job.yaml
    submit 1 job.yaml --case work
    json 'row("work") | .verdict == "slower" and .causes == [] and .profile == null'
}

# bats test_tags=sanitize
@test "threads, children, waits and the C library are charged to the workload's own functions" {
    native_job "${PROFILED[@]}" <<END
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#define KEPT __attribute__((noinline))
$SPIN
KEPT void *in_thread(void *unused) { SPIN(CANDIDATE ? 5000000 : 1000) return NULL; }
KEPT void in_child(void) { SPIN(CANDIDATE ? 8000000 : 1000) }
KEPT void napping(void) { if (usleep(CANDIDATE ? 20000 : 100) != 0) _exit(1); }
KEPT void clearing(void) { static char big[1 << 21]; memset(big, 1, CANDIDATE ? sizeof big : 2000); __asm__ volatile("" : : "r"(big) : "memory"); }
MX_BENCH(thread) { pthread_t t; while (mx_next(mx)) { pthread_create(&t, NULL, in_thread, NULL); pthread_join(t, NULL); } }
MX_BENCH(child) { while (mx_next(mx)) { if (!fork()) { in_child(); _exit(0); } wait(NULL); } }
MX_BENCH(nap) { while (mx_next(mx)) napping(); }
MX_BENCH(clear) { while (mx_next(mx)) clearing(); }
END
    submit 0
    json 'any(row("thread").causes[]; .name == "in_thread") and any(row("child").causes[]; .name == "in_child")'
    blames nap napping '.within == "usleep" and .delta_ns > 10e6'
    blames clear clearing '.within != null and .file == null and (.hint | contains("-g"))'
}

@test "C++ functions are demangled and matched through renaming, and exceptions still work" {
    cat >bench.cc <<END
#include <matrix/workload.h>
$SPIN
namespace lib {
#if CANDIDATE
#define scan scan_blocks
#endif
template <class T> __attribute__((noinline)) void scan(T turns) { SPIN(turns) }
}
MX_BENCH(scan) { while (mx_next(mx)) try { lib::scan(CANDIDATE ? 400000 : 100000); throw 1; } catch (int) {} }
MX_BENCH(lambda) { while (mx_next(mx)) [] { SPIN(CANDIDATE ? 400000 : 10000) }(); }
END
    native_job "${PROFILED[@]}" </dev/null
    sed -i 's/bench\.c\b/bench.cc/g; s/cc -O1/c++ -O2 -g/' job.yaml
    submit 0
    blames scan 'void lib::scan_blocks<int>(int)' '.replaces == "void lib::scan<int>(int)" and .time_ns.baseline > 0'
    blames lambda 'mx_bench_lambda::<lambda>' '.file == "bench.cc" and .line == 10'
}

# bats test_tags=sanitize
@test "Python's frames and native ones are in one profile, and its calls are counted exactly" {
    local kernel="$SPIN
static void inner(void) { SPIN(1000) }
int entry(void) { inner(); return 1; }"
    local module='import ctypes, os
library = ctypes.CDLL(os.environ["MATRIX_BUILD"] + "/kernel.so")
class Größe:
    @staticmethod
    def items():
        for _ in range(3):
            yield sum([i * i for i in range(300)])
def gather():
    for _ in range(1):
        total = sum(Größe.items())
    return total'
    commit repo kernel.c "$kernel"
    commit repo pkg/core.py "$module"
    commit repo kernel.c "${kernel/1000/300000}"
    commit repo pkg/core.py "${module/range(1)/range(7)}"
    cat >bench.py <<'END'
from pkg import core
def bench_python(case): case.measure(core.gather)
def bench_native(case): case.measure(lambda: core.library.entry())
END
    cat >job.yaml <<'END'
name: causes
source: repo
variants: {baseline: {ref: HEAD~2}, candidate: {ref: HEAD}}
build: cc -O2 -g -shared -fPIC kernel.c -o "$MATRIX_BUILD/kernel.so"
workload: {python: bench.py}
END
    printf '%s\n' "${PROFILED[@]}" >>job.yaml
    submit 0
    json 'row("python").causes[0] | (.name | endswith("items")) and .file == "pkg/core.py" and .line == 4'
    json 'row("python").causes[0] | .calls == {baseline: 1, value: 7} and .touched == false'
    blames native inner '.file == "kernel.c" and .touched'
    json '[row("native").profile.flames[].name] | (map(endswith("<lambda>")) | index(true)) < index("inner")'
}

@test "a command's programs are profiled, and those that cannot be say why" {
    printf '%s\n' "$SPIN" 'static void culprit(void) { SPIN(CANDIDATE ? 50000000 : 1000) }' 'int main(void) { culprit(); }' >main.c
    cat >job.yaml <<'END'
name: causes
files: [main.c]
variants: {baseline: {env: {CANDIDATE: 0}}, candidate: {env: {CANDIDATE: 1}}}
build: |
  cc -O2 -DCANDIDATE=$CANDIDATE -g main.c -o "$MATRIX_BUILD/full"
  cc -O2 -DCANDIDATE=$CANDIDATE -s main.c -o "$MATRIX_BUILD/bare"
  cc -O2 -DCANDIDATE=$CANDIDATE -static main.c -o "$MATRIX_BUILD/static"
axes: {program: [full, bare, static]}
workload: {command: 'if [ $program = static ]; then exec "$MATRIX_BUILD/static"; fi; "$MATRIX_BUILD/$program"; echo done'}
END
    printf '%s\n' "${PROFILED[@]}" >>job.yaml
    submit 0
    json 'any(row("command[program=full]").causes[]; .name == "culprit" and .line == 2)'
    json 'any(row("command[program=bare]").causes[]; .name == "bare" and .file == null and (.hint | contains("stripped")))'
    json 'row("command[program=static]") | .causes == [] and (.profile.why | contains("linked dynamically"))'
}

# bats test_tags=sanitize
@test "a profile that fails changes no verdict, says why, and leaves the other cases theirs" {
    native_job <<END
#include <stdlib.h>
$SPIN
__attribute__((noinline)) void slow(void) { SPIN(CANDIDATE ? 200000 : 5000) }
MX_BENCH(crashes) { while (mx_next(mx)) { slow(); slow(); if (getenv("MATRIX_SAMPLES")) *(volatile int *)8 = 1; } }
MX_BENCH(sound) { while (mx_next(mx)) slow(); }
END
    submit 1
    json '.state == "done" and .error == null and (.reasons | any(startswith("2 cases slowed")))'
    json 'row("crashes") | .verdict == "slower" and .causes == [] and (.profile.why | test("^the profile failed: crash.*SIGSEGV"))'
    blames sound slow
}

@test "profiles leave a job its time, and go to the worst cases first" {
    native_job "${PROFILED[@]}" 'timeout: 36s' 'axes: {turns: [100000, 900000]}' <<END
#include <stdlib.h>
#include <unistd.h>
$SPIN
__attribute__((noinline)) void slow(long turns) { SPIN(CANDIDATE ? turns : 20000) }
MX_BENCH(work)
{
    long turns = mx_axis_int(mx, "turns");
    if (getenv("MATRIX_SAMPLES") && turns == 100000)
        sleep(2);
    while (mx_next(mx))
        slow(turns);
}
END
    submit 0
    blames 'work[turns=900000]' slow
    json 'row("work[turns=100000]") | .causes == [] and (.profile.why | contains("worse cases"))'
}
