#!/usr/bin/env bats
# A variant that would run other code than its own gets its own, or is refused.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers

# Usage: two_commits FILE OLD NEW
two_commits() {
    commit project "$1" "$2"
    commit project "$1" "$3"
}

# Usage: job SPEC_LINE...
job() {
    printf '%s\n' "name: fence" "source: project" "variants: {old: {ref: HEAD~}, new: {ref: HEAD}}" "${QUICK[@]}" "$@" >job.yaml
}

# Usage: differs
# Each side ran its own code, which gives 1 and 2.
differs() {
    submit 1
    json '.cases[0] | .parity == "failed" and (.detail | test("old .?1.*new .?2"))'
}

# Usage: refused REGEX
refused() {
    submit 3
    json ".state == \"failed\" and (.error.message | test(\"is refused: $1\"))" || { jq .error <<<"$output" && false; }
}

# Makes ./env, and sets SITE to its folder of packages.
make_environment() {
    python3 -m venv --without-pip env
    SITE=$(echo "$PWD"/env/lib/python*/site-packages)
}

@test "an editable install leads each variant to its own checkout, by a path or by a finder" {
    two_commits code/library/__init__.py "VALUE = 1" "VALUE = 2"
    make_environment
    echo "$PWD/project/code" >"$SITE/library.pth"
    job "workload: {command: $PWD/env/bin/python -c 'import library; print(library.VALUE)'}"
    differs
    cat >"$SITE/editable_finder.py" <<END
import importlib.util, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "library":
            return importlib.util.spec_from_file_location(name, "$PWD/project/code/library/__init__.py")
sys.meta_path.append(Finder)
END
    echo "import editable_finder" >"$SITE/library.pth"
    printf 'import library\ndef bench_value(case): case.measure(lambda: library.VALUE)\n' >bench.py
    job "python: $PWD/env/bin/python" "workload: {python: bench.py}"
    differs
    job "workload: {command: $PWD/env/bin/python -I -c 'import library; print(library.VALUE)'}"
    refused "it imports code/library/__init__.py from the original checkout.*editable"
}

@test "a command, a check or a build that names the user's tree is refused, unless that does no harm" {
    commit project .gitignore ignored
    commit project same "echo same"
    two_commits run "echo 1" "echo 2"
    echo data >project/ignored
    job "workload: {command: env -i /bin/sh $PWD/project/run}"
    refused "it uses run from the original checkout"
    job "build: cp $PWD/project/run copy" "workload: {command: sh copy}"
    refused "its build uses run from the original checkout"
    job "workload: {command: sh run; cat $PWD/project/same $PWD/project/ignored}"
    differs
    job "check: sh $PWD/project/run"
    refused "its check uses run from the original checkout"
}

# bats test_tags=sanitize
@test "the user's own build products are refused, and search paths that lead to them are turned to the checkout" {
    commit project .gitignore "*.so"
    commit project main.c 'int value(void); int main(void) { return __builtin_printf("%d\n", value()) < 0; }'
    two_commits value.c "int value(void) { return 1; }" "int value(void) { return 2; }"
    local library='cc -shared -fPIC value.c -o libvalue.so'
    (cd project && $library)
    LD_LIBRARY_PATH=$PWD/project start_daemon
    job "build: $library && cc main.c -L. -lvalue" "workload: {command: ./a.out}"
    differs
    mkdir installed && cp project/libvalue.so installed
    job "build: $library && cc main.c -L. -lvalue" "workload: {command: LD_LIBRARY_PATH=$PWD/installed ./a.out}"
    refused "it runs the installed .*/installed/libvalue.so, and not its own source/libvalue.so"
    job "build: cc main.c -L$PWD/project -lvalue" "workload: {command: ./a.out}"
    refused "its build uses libvalue.so from the original checkout"
}

@test "builds that install into one place, or lead to each other, are refused" {
    two_commits run "echo 1" "echo 2"
    job "build: cp run $PWD/prefix" "workload: {command: sh $PWD/prefix}"
    refused 'it uses .*/prefix, which its build wrote and variant .new. then wrote over'
    job "build: ln -sf \"\$PWD/run\" $PWD/link" "workload: {command: sh $PWD/link}"
    refused 'it uses .*/source/run, which belongs to variant .new.'
    job "build: echo data >$PWD/data; date +%N >$PWD/build.log" "workload: {command: sh run; cat $PWD/data}"
    differs
}

@test "code that is cached by name is each build's own in MATRIX_CACHE, and is refused anywhere else" {
    commit project run '[ -x "$1/p" ] || { cc p.c -o "$1/p"; echo >>"$2"; }; "$1/p"'
    two_commits p.c 'int main(void) { return __builtin_puts("1") < 0; }' 'int main(void) { return __builtin_puts("2") < 0; }'
    job "vars: {setting: a}" "workload: {command: sh run \$MATRIX_CACHE $PWD/compiled}"
    differs
    differs
    [ "$(wc -l <compiled)" = 2 ]
    submit 1 job.yaml --set setting=b
    [ "$(wc -l <compiled)" = 4 ]
    job "workload: {command: sh run $PWD $PWD/compiled}"
    refused 'it runs .*/p, which variant .old. made, and never reads its own p.c'
    refused 'it runs the same .*/p as the others'
}

@test "an installed copy of the project is refused, and sources that are only read count as used" {
    commit project helper.py ""
    commit project python/library/__init__.py ""
    two_commits python/library/core.py "VALUE = 1" "VALUE = 2"
    make_environment
    cp -r project/python/library "$SITE"
    job "python: $PWD/env/bin/python" "workload: {python: bench.py}"
    printf 'import helper, library.core\ndef bench_value(case): case.measure(lambda: library.core.VALUE)\n' >bench.py
    refused "it imports the installed .*/library/core.py, and not its own python/library/core.py.*SOURCE./python"
    echo 'def bench_value(case): case.measure(lambda: 1)' >bench.py
    refused "it reads nothing from its own checkout"
    printf 'import os\ntext = open(os.environ["MATRIX_SOURCE"] + "/python/library/core.py").read()\n' >bench.py
    echo 'def bench_value(case): case.measure(lambda: int(text[8]))' >>bench.py
    differs
}

@test "an installed program is refused in place of the one that the checkout makes" {
    two_commits tool.c 'int main(void) { return __builtin_puts("1") < 0; }' 'int main(void) { return __builtin_puts("2") < 0; }'
    cc project/tool.c -o tool
    job "workload: {command: $PWD/tool}"
    refused "it reads nothing from its own checkout"
    job "build: cc tool.c -o tool" "workload: {command: $PWD/tool}"
    refused "it runs the installed .*/tool, and not its own source/tool"
    job "build: cp /bin/true tool" "workload: {command: $PWD/tool}"
    submit 0
}

# bats test_tags=sanitize
@test "what git ignores is named when a variant lacks it, and a package's version file comes along" {
    commit project .gitignore $'*.dat\n_*.py\n!__init__.py'
    commit project library/__init__.py "from ._version import VERSION"
    two_commits run "echo 1" "echo 2"
    echo "VERSION = 7" | tee project/library/_version.py project/library/_tables.py >project/input.dat
    job "workload: {command: sh run; cat input.dat || true}"
    refused "it lacks input.dat. Your checkout has it, but git ignores it"
    mkdir project/data && echo 1 >project/data/one.dat
    commit project data/README "The data goes here."
    job "workload: {command: ls data}"
    sed -i 's/HEAD~/HEAD/' job.yaml
    refused "it lacks data/one.dat"
    job "workload: {python: bench.py}"
    printf 'import library\ndef bench_version(case): case.measure(lambda: library.VERSION, expected=7)\n' >bench.py
    submit 0
    echo 'import library._tables' >>bench.py
    submit 3
    json '.error.message | test("No module named.*It lacks library/_tables.py.*git ignores it")'
}

@test "what was made before an edit is made again, though git has it" {
    commit project Makefile $'all: p text\ntext: a.txt; cp a.txt text'
    commit project a.txt 1
    commit project p.c 'int main(void) { return __builtin_puts("1") < 0; }'
    make -C project
    commit project README built
    sed -i s/1/2/ project/p.c project/a.txt
    run -1 --separate-stderr env -C project matrixctl ab --rounds 1 --format json --build make -- 'echo $(./p) $(cat text)'
    json '.cases[0].detail | contains("2 2")'
}

# Usage: memo_job FOLDER
# The call keeps its answer in a file, and set-up keeps its input beside the project.
memo_job() {
    cat >bench.py <<END
import os, library
def once(path, make):
    if not os.path.exists(path):
        with open(path, "w") as file: file.write(str(make()))
    return open(path).read()
def bench_value(case):
    once("$PWD/input", lambda: 7)
    case.measure(lambda: once(os.path.expandvars("$1/memo"), lambda: library.VALUE))
END
    job "workload: {python: bench.py}"
}

@test "an answer that one variant's call saves outside is not another's, in this job or a later one" {
    two_commits library.py "VALUE = 1" "VALUE = 2"
    memo_job "$PWD"
    refused 'it reads /.*/memo, which a call of variant .old. saved'
    refused 'it reads /.*/memo, which a call of variant .old. saved'
    touch memo
    submit 0
    memo_job '$MATRIX_CACHE'
    differs
}

@test "so for a database that is updated in place, but not for one that each run makes anew" {
    two_commits value 1 2
    cat >memo.py <<END
import sqlite3
with sqlite3.connect("$PWD/memo.db") as db:
    db.execute("CREATE TABLE IF NOT EXISTS memo (key PRIMARY KEY, value)")
    db.execute("INSERT OR IGNORE INTO memo VALUES (0, ?)", [open("value").read().strip()])
    print(db.execute("SELECT value FROM memo").fetchone()[0])
END
    job "workload: {command: python3 $PWD/memo.py}"
    refused 'it reads /.*/memo.db, which a call of variant .old. saved'
    job "workload: {command: rm -f $PWD/memo.db; python3 $PWD/memo.py}"
    submit 1
    json '.cases[0].parity == "failed"'
}

@test "a command that changes its own input is refused, unlike one that touches it or replaces an output" {
    commit project data $'b\na'
    commit project sorted stale
    commit project README changed
    local command
    for command in "sort -o data data" "sed -i s/b/c/ data"; do
        job "workload: {command: $command}"
        refused "it reads data and then changes it"
    done
    job "workload: {command: touch data; sort data >sorted; cat sorted}"
    submit 0
    json '.cases[0].parity == "passed"'
}

@test "a file is not read in the form that a git filter stores" {
    commit project .gitattributes 'data filter=rot'
    git -C project config filter.rot.clean 'tr a-z n-za-m'
    git -C project config filter.rot.smudge 'tr a-z n-za-m'
    commit project data plain
    commit project README changed
    job "workload: {command: cat data}"
    refused "it reads data as git stores it"
    job "workload: {command: cat .gitattributes}"
    submit 0
}

# bats test_tags=sanitize
@test "a memo that is read and written anew is refused, unlike a counter or an output that is not truncated first" {
    two_commits value 1 2
    job "workload: {command: 'memo=\$(cat $PWD/memo || echo is \$(cat value)); echo \$memo >$PWD/memo; echo \$memo'}"
    refused 'it reads /.*/memo, which a call of variant .old. saved'
    echo 0 >count
    job "workload: {command: 'n=\$(cat $PWD/count); echo \$((n + 1)) >$PWD/count; cat value'}"
    differs
    job "workload: {command: sort -o $PWD/sorted value; echo done}"
    differs
}
