#!/usr/bin/env bats
# matrixctl debug: one case on one build, under the user's tool.
# shellcheck disable=SC2016 # the jobs' and the tools' shells expand these

load fakes
load harness

setup() {
    sandbox
}

need() {
    command -v "$1" >/dev/null || skip "needs $1"
}

# Each call of `work` is logged in ./calls. The candidate's `overrun` writes past its buffer.
logging_job() {
    native_job "${QUICK[@]}" "axes: {n: [3, 4]}" "env: {LOG: $PWD/calls}" <<'END'
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((noinline)) void store(volatile int64_t *at) { *at = 1; }
MX_BENCH(work) {
    int64_t *out = mx_buffer(mx, "out", MX_INT64, 1, MX_OUT), n = mx_axis_int(mx, "n");
    FILE *log = getenv("LOGGING") ? fopen(getenv("LOG"), "a") : NULL;
    while (mx_next(mx)) {
        store(out);
        if (log)
            fprintf(log, "%d %d %d %d\n", CANDIDATE, (int)n, (int)mx_seed(mx), access("bench.c", R_OK));
    }
    if (log)
        fclose(log);
}
MX_BENCH(overrun) {
    int64_t *out = mx_buffer(mx, "out", MX_INT64, 1, MX_OUT);
    while (mx_next(mx))
        store(out + CANDIDATE);
}
END
    sed -i 's/cc -O1/cc -g -O1/' job.yaml
}

# Usage: command_job COMMAND [SPEC_LINE...]
# ./program prints its arguments, and whether it is in the job's folder.
command_job() {
    cat >program.c <<'END'
#include <stdio.h>
int main(int argc, char **argv) { printf("%s|%s|%d\n", argv[1], argv[2], !!fopen("program.c", "r")); }
END
    printf '%s\n' 'name: command' 'files: [program.c]' 'variants: {baseline: {}, candidate: {}}' 'axes: {n: [3, 4]}' \
        'build: cc -g program.c -o program' "${QUICK[@]}" 'workload:' '  command: |' "    $1" "${@:2}" >job.yaml
}

is_free() {
    [ "$(matrixctl devices --format json | jq -r '.. | objects | select(.device == "cpu").lease')" = null ]
}

is_gone() {
    [ ! -e "/proc/$1" ] || grep -q '^State:.Z' "/proc/$1/status"
}

# bats test_tags=sanitize
@test "debug: one native case runs on the variant's own library, with the job's seed, axes and files" {
    logging_job
    submit 1 job.yaml --seed 77
    mkdir here && cd here
    run -0 matrixctl debug 1 'work[n=4]' -- env LOGGING=1
    contains "$output" "work[n=4]: made 5 calls"
    run -0 matrixctl debug native 'work*3*' --variant baseline --calls 2 -- env LOGGING=1
    same "$(uniq -c ../calls | xargs)" "5 1 4 77 0 2 0 3 77 0"
    run -0 matrixctl debug 1 'work[n=4]' --duration 50ms
    [[ $output =~ made\ [1-9][0-9]*\ calls ]]

    run -7 matrixctl debug 1 'work[n=4]' -- sh -c 'echo "$3" >library; "$@"; exit 7' tool
    [[ $(<library) == "$STATE"/cache/builds/*/build/bench.so ]]
    [ -f "$(<library)" ]
    run -3 matrixctl debug 1 'overrun[n=3]'
    contains "$output" 'overrun: an access to element 1 of buffer "out"'
    run -0 matrixctl debug 1 'overrun[n=3]' --variant baseline

    run -2 matrixctl debug 1 'wrok[n=4]'
    contains "$output" 'did you mean "work[n=4]"?'
    run -2 matrixctl debug 1 work
    contains "$output" '2 cases match "work": name one, such as "work[n=3]"'
    run -2 matrixctl debug 1 'work[n=4]' --variant basline
    contains "$output" 'did you mean "baseline"?'
    run -2 matrixctl debug 1 'work[n=4]' --calls 0
    contains "$output" "at least 1"
    run -127 matrixctl debug 1 'work[n=4]' -- no-such-tool
    contains "$output" "cannot run no-such-tool"
    eventually prints_nothing ls "$STATE/staging"
}

@test "debug: gdb stops at a crash, runs twice, and gets the terminal's Ctrl-C, with no daemon running" {
    need gdb
    logging_job
    run -1 matrixd -- matrixctl submit job.yaml --wait
    run -0 python3 - <<'END'
import os, pty, signal, sys
pid, terminal = pty.fork()
if not pid:
    os.execvpe("matrixctl", ["matrixctl", "debug", "1", "overrun[n=3]", "--", "gdb", "-q", "-nx"],
               {**os.environ, "TERM": "dumb", "ASAN_OPTIONS": "detect_leaks=0"})
signal.alarm(120)
def expect(*parts):
    seen = b""
    for part in parts:
        while part not in seen:
            seen += os.read(terminal, 4096)
            print(seen, flush=True)
        seen = seen.split(part, 1)[1]
expect(b"(gdb) ")
for keys, *replies in [(b"set confirm off\n",), (b"run\n", b"SIGSEGV", b"store"), (b"\x03", b"Quit"),
                       (b"break mx_bench_overrun\n",), (b"run\n", b"Breakpoint 1, ", b"bench.c")]:
    os.write(terminal, keys)
    expect(*replies, b"(gdb) ")
os.write(terminal, b"quit 6\n")
sys.exit(os.waitpid(pid, 0)[1] != 6 << 8)
END
}

@test "debug: a Python case gets its input back before each call, and its failures are shown" {
    mkdir lib
    echo 'ORDER = range(50, 0, -1)' >lib/data.py
    python_job "${QUICK[@]}" 'files: [lib]' 'env: {PYTHONPATH: lib}' <<'END'
import ctypes, data
def bench_sort(case):
    items = list(data.ORDER)
    def call():
        if "SHOW" in os.environ:
            print(items[0], os.path.exists("lib/data.py"))
        items.sort()
        return items[0]
    case.measure(call)
def bench_wrong(case):
    case.measure(lambda: 1 + CANDIDATE, expected=1)
def bench_crash(case):
    case.measure(lambda: CANDIDATE and ctypes.string_at(0))
def bench_absent(case):
    case.measure(lambda: 1)
if CANDIDATE:
    del bench_absent
END
    submit 1
    rm -r lib
    run -0 --separate-stderr matrixctl debug 1 sort --calls 2 -- env SHOW=1
    same "$output" $'50 True\n50 True'
    run -139 matrixctl debug 1 crash
    contains "$output" "crash: crash, "
    contains "$output" "bench.py"
    run -0 matrixctl debug 1 wrong
    contains "$output" "as it is verified"
    run -2 matrixctl debug 1 absent
    contains "$output" 'variant "candidate" does not have the case "absent"'
}

@test "debug: a job that failed before it had cases is debugged by its workload's own names" {
    python_job "${QUICK[@]}" <<'END'
assert not CANDIDATE, "broken import"
def bench_first(case):
    case.measure(lambda: 1)
END
    submit 3
    run -3 matrixctl debug 1 first
    contains "$output" "does not load: AssertionError: broken import"
    run -3 matrixctl debug 1 first -- env
    run -2 matrixctl debug 1 frist --variant baseline
    contains "$output" 'did you mean "first"?'
    run -0 matrixctl debug 1 first --variant baseline
}

# bats test_tags=thorough
@test "debug: a command runs in its own folder, and gdb is given its program" {
    command_job './program "a; $n" $MATRIX_VARIANT >/dev/stdout' 'parity: {output: false}'
    submit 0
    command_job './program "a; $n" $MATRIX_VARIANT' 'parity: {output: false}'
    submit 0
    rm program.c
    run -0 --separate-stderr matrixctl debug 2 'command[n=4]' --calls 2
    same "$output" $'a; 4|candidate|1\na; 4|candidate|1'
    run -2 matrixctl debug 2 'command[n=4]' --duration 1s
    contains "$output" "use --calls"
    need gdb
    command_job 'mkdir -p out && A="&& ./b" out/../program "a; $n" $MATRIX_VARIANT 2>&1; echo | /bin/cat' 'parity: {output: false}'
    submit 0
    rm program.c
    for job in 1 3 2; do
        run -0 matrixctl debug $job 'command[n=3]' -- gdb -nx -batch -ex 'break program.c:2' -ex run -ex run -ex continue --args
        same "$(grep -c 'Breakpoint 1, main (argc=3' <<<"$output")" 2
        contains "$output" 'a; 3|candidate|1'
    done
    lacks "$output" "needs a shell"
}

@test "debug: valgrind follows a command to its program, and writes where the user stands" {
    need valgrind
    command_job './program $n b'
    submit 0
    run -0 matrixctl debug 1 'command[n=3]' -- valgrind --tool=massif --log-file=seen.%p
    contains "$(cat massif.out.*)" "cmd: ./program 3 b"
    contains "$(cat seen.*)" "Command: ./program 3 b"
}

@test "debug: a harness runs the target and the axes of the case" {
    harness_script <<<'entry "first" 5; echo "$MATRIX_TARGET $n $(cat "$MATRIX_BUILD/$MATRIX_TARGET")"'
    printf '%s\n' 'name: targets' 'variants: {baseline: {}, candidate: {}}' 'axes: {n: [3, 4]}' "${QUICK[@]}" \
        'workload:' '  harness:' '    list: printf "a\nb\n"' '    build: echo built >"$MATRIX_BUILD/$MATRIX_TARGET"' \
        "    run: $PWD/harness" >job.yaml
    submit 0
    run -0 --separate-stderr matrixctl debug 1 'b/first[n=4]'
    same "$output" "b 4 built"
    matrixctl gc --max-size 0
    run -0 --separate-stderr matrixctl debug 1 'a/first[n=3]'
    same "$output" "a 3 built"
    # shellcheck disable=SC2154 # `run` sets it
    lacks "$stderr" "building b"
}

# bats test_tags=sanitize
@test "debug: a build is kept while in use, is made again after gc, and is not spoiled for later jobs" {
    commit repo value 1
    printf '%s\n' 'name: kept' "source: $PWD/repo" 'variants: {only: {ref: main}}' "${QUICK[@]}" \
        'build: echo noise; cp value "$MATRIX_BUILD"' \
        'workload: {command: "test ! -e $MATRIX_CACHE/junk && grep 1 $MATRIX_BUILD/value"}' >job.yaml
    submit 0
    run -0 matrixctl debug 1 command -- sh -c "matrixctl --socket $MATRIX_SOCKET gc --max-size 0"' && "$@"' tool
    lacks "$output" "made again"
    matrixctl gc --max-size 0
    prints_nothing find "$STATE/cache/builds" -name value
    run -0 --separate-stderr matrixctl debug 1 command
    same "$output" 1
    contains "$stderr" "made again"

    matrixctl debug 1 command -- sh -c 'touch "$MATRIX_CACHE/junk"'
    submit 0
    matrixctl debug 2 command -- sh -c 'echo 22 >"$MATRIX_BUILD/value"'
    submit 0

    rm "$STATE"/sources/*.pack
    matrixctl gc --max-size 0
    run -3 matrixctl debug 1 command
    contains "$output" "gc has removed commits or files"
}

@test "debug: the device is held until the tool and all that it started have ended, whatever dies" {
    command_job 'echo $n'
    submit 0
    local victim client
    for victim in term client runner daemon; do
        rm -f pids
        matrixctl debug 1 'command[n=3]' -- sh -c \
            'trap "exit 9" TERM; setsid sleep 300 & echo $! $PPID >new; mv new pids; wait' 3>&- &
        client=$!
        eventually test -e pids
        read -r stray runner <pids
        contains "$(matrixctl devices)" "held by debug (job 1)"
        case $victim in
        term) kill $client && ends_with 9 $client ;;
        client) kill -9 $client && ends_with 137 $client ;;
        runner) kill -9 "$runner" && ends_with 137 $client ;;
        daemon) kill_daemon && ends_with 4 $client && eventually is_gone "$stray" && start_daemon ;;
        esac
        eventually is_free
        is_gone "$stray"
    done
}

@test "debug: the case gets the job's secrets, and no other user does" {
    command_job 'echo "$hub_token $MINE" | rev' 'vars: {hub_token: madeup-hub}'
    submit 0
    MINE=mine run -0 --separate-stderr matrixctl debug 1 'command[n=3]'
    same "$output" " buh-puedam"
    [ "$(id -u)" = 0 ] && id nobody || skip "needs root, and the account nobody"
    cp "$BUILD_DIR/matrixctl" "$SOCKET_DIR"
    chmod 711 "$SOCKET_DIR"
    chmod 666 "$MATRIX_SOCKET"
    run -2 setpriv --reuid nobody --regid "$(id -g)" --clear-groups "$SOCKET_DIR/matrixctl" debug 1 'command[n=3]'
    contains "$output" "sudo -u root matrixctl debug"
}

@test "debug: sweeps, imports, clusters' jobs and unfinished jobs are refused with the cause" {
    echo "executors: {far: {slurm: {work_dir: $PWD/work}}}" >config.yaml
    start_daemon --config config.yaml
    printf '%s\n' 'name: swept' 'vars: {v: 0}' 'sweep: {v: [1, 2]}' 'workload: {command: echo $v}' "${QUICK[@]}" >job.yaml
    submit 0
    run -2 matrixctl debug 1 command
    contains "$output" "job 1 is a sweep: name one of its jobs, 2 to 3"
    run -0 --separate-stderr matrixctl debug 3 command
    same "$output" 2

    echo '{"context": {}, "benchmarks": [{"name": "a", "real_time": 1, "time_unit": "us"}]}' >result.json
    matrixctl import result.json --name imported
    run -2 matrixctl debug 4 a
    contains "$output" "job 4 was imported"

    matrixctl pause
    printf '%s\n' 'name: later' 'workload: {command: echo}' >job.yaml
    matrixctl submit job.yaml
    run -2 matrixctl debug 5 command
    contains "$output" "job 5 has not ended"
    echo 'executor: far' >>job.yaml
    matrixctl submit job.yaml
    run -2 matrixctl debug 6 command
    contains "$output" 'job 6 was sent to the executor "far"'
}

@test "debug: a case on a scripted GPU holds that GPU, and sees it alone" {
    need_fakes
    gpu_job "${QUICK[@]}" <<'END'
MX_BENCH(idle) {
    mx_device_buffer(mx, "out", MX_INT64, 1, MX_OUT);
    while (mx_next(mx)) {}
}
END
    start_daemon
    run matrixctl submit job.yaml --wait
    in_state 1 "done"
    run -0 matrixctl debug 1 idle -- sh -c \
        'echo "sees $CUDA_VISIBLE_DEVICES $MATRIX_GPU"; matrixctl --socket "$0" devices --format json >devices.json; "$@"' "$MATRIX_SOCKET"
    contains "$output" "sees $(uuid 0) $(uuid 0)"
    contains "$output" "idle: made 5 calls"
    json_in devices.json '[.. | objects | select(.lease) | [.device, .lease]] == [["'"$(uuid 0)"'", "held by debug (job 1)"]]'
}
