#!/usr/bin/env bats
# The profile pass: which function a change is in. Each plant is several times the rest of its case, and one round
# of timing is enough to ask for a profile.

load helpers

# shellcheck disable=SC2034 # for `submit`
WHOLE_JOBS=1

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
    # shellcheck disable=SC2016 # jq's variable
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
KEPT void *in_thread(void *unused) { SPIN(CANDIDATE ? 20000000 : 2000000) return NULL; }
KEPT void in_child(void) { SPIN(CANDIDATE ? 20000000 : 2000000) }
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

@test "deep stacks, C11 threads and a handler of SIGSEGV get their causes, and a blocked signal none" {
    native_job "${PROFILED[@]}" <<END
#include <signal.h>
#include <sys/mman.h>
#include <threads.h>
#define KEPT __attribute__((noinline))
$SPIN
KEPT void slow(void) { SPIN(CANDIDATE ? 400000 : 50000) }
KEPT void descend(int depth) { if (depth) descend(depth - 1); else SPIN(200000) __asm__ volatile(""); }
KEPT void outer(void) { descend(CANDIDATE ? 600 : 10); __asm__ volatile(""); }
KEPT int in_thread(void *unused) { SPIN(CANDIDATE ? 5000000 : 500000) return 0; }
static char *page;
static void allow(int number) { mprotect(page, 1, PROT_WRITE); }
MX_BENCH(deep) { while (mx_next(mx)) { outer(); slow(); } }
MX_BENCH(c11) { thrd_t t; while (mx_next(mx)) { thrd_create(&t, in_thread, NULL); thrd_join(t, NULL); } }
MX_BENCH(faults)
{
    struct sigaction old;
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = allow }, &old);
    for (; mx_next(mx); slow())
        for (int i = 0; i < 10; i++) { mprotect(page, 1, PROT_NONE); *(volatile char *)page = 1; }
    sigaction(SIGSEGV, &old, NULL);
}
MX_BENCH(blocks)
{
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, NULL, &old);
    while (mx_next(mx)) { if (CANDIDATE) pthread_sigmask(SIG_BLOCK, &all, NULL); slow(); }
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}
END
    submit 0
    blames deep slow
    blames faults slow
    json 'all(row("deep").causes[]; .name != "outer") and any(row("c11").causes[]; .name == "in_thread")'
    json 'row("blocks") | .causes == [] and (.profile.why | contains("SIGURG"))'
}

# bats test_tags=sanitize
@test "of two static functions of one name, the one that changed is named, from split debugging information" {
    local source="$SPIN
static __attribute__((noinline)) void helper(void) { SPIN(TURNS) }
void NAME(void) { helper(); }"
    commit repo a/util.c "$(sed 's/TURNS/500000/; s/NAME/a/' <<<"$source")"
    commit repo b/util.c "$(sed 's/TURNS/30000/; s/NAME/b/' <<<"$source")"
    commit repo b/util.c "$(sed 's/TURNS/400000/; s/NAME/b/' <<<"$source")"
    printf '%s\n' '#include <matrix/workload.h>' 'void a(void), b(void);' 'MX_BENCH(both) { while (mx_next(mx)) { a(); b(); } }' >bench.c
    cat >job.yaml <<'END'
name: causes
source: repo
files: [bench.c]
variants: {baseline: {ref: HEAD~1}, candidate: {ref: HEAD}}
build: |
  for part in a b; do cc -O1 -g -gsplit-dwarf -fPIC -c $part/util.c -o $part/util.o; done
  cc $MATRIX_CFLAGS -shared -fPIC ?/util.o "$MATRIX_FILES/bench.c" -o "$MATRIX_BUILD/bench.so"
workload: {native: "${MATRIX_BUILD}/bench.so"}
END
    printf '%s\n' "${PROFILED[@]}" >>job.yaml
    submit 0
    blames both helper '.file == "b/util.c" and .line == 2 and .touched'
}

@test "a script keeps its descriptors under the sampler, and a command that gives up there has no causes" {
    seq 12 >in.txt
    cat >copy.sh <<'END'
[[ $script == copies || -z $MATRIX_SAMPLES ]] || { echo "not here" >&2 && exit 3; }
exec 3<in.txt 4>.copy
descend() { if (($1)); then descend $(($1 - 1)); else read -r line <&3 && echo "$line" >&4; fi; }
for depth in {1..12}; do descend "$depth"; done
cmp in.txt .copy >&2 && echo copied
END
    printf '%s\n' 'name: causes' 'files: [copy.sh, in.txt]' 'variants: {baseline: {}, candidate: {}}' \
        'axes: {script: [copies, refuses]}' 'workload: {command: bash copy.sh}' "${PROFILED[@]}" >job.yaml
    submit 0
    json 'row("command[script=copies]").profile.rounds >= 6'
    json 'row("command[script=refuses]") | .causes == [] and (.profile.why | test("status 3 on baseline.*not here"))'
}

@test "a variant that is far slower leaves another its samples, and its times are of one call" {
    native_job "${PROFILED[@]}" <<END
$SPIN
__attribute__((noinline)) void slow(void) { SPIN(CANDIDATE) }
MX_BENCH(work) { while (mx_next(mx)) slow(); }
END
    sed -i 's/^variants:.*/variants: {baseline: {env: {CANDIDATE: 5000}}, near: {env: {CANDIDATE: 20000}}, far: {env: {CANDIDATE: 9000000}}}/' job.yaml
    submit 0
    json 'all(.cases[]; .causes[0].name == "slow")'
    json '.cases[] | select(.variant == "near") | .profile.samples > 200 and (.causes[0].time_ns | .value / .baseline | . > 2 and . < 8)'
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

@test "a workload that hangs as it loads under the sampler does not run its job into the timeout" {
    native_job "${PROFILED[@]}" 'timeout: 20s' <<'END'
#include <stdlib.h>
#include <unistd.h>
__attribute__((constructor)) static void load(void) { if (getenv("MATRIX_SAMPLES")) sleep(1000); }
MX_BENCH(work) { while (mx_next(mx)); }
END
    submit 0
    json '.state == "done" and (row("work").profile.why | test("^the profile failed: .*does not load"))'
}
