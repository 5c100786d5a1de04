#!/usr/bin/env bats
# pull-request.yaml's choice of cases, on a repository that is made of Awkward's released package.

load helpers
load awkward

# Usage: repository [OPERATION...]
# Makes the repository and a copy of the jobs, which knows only those operations if some are named.
repository() {
    write_contracts repository
    mkdir -p repository/src
    cp -r "$PACKAGES/awkward" repository/src
    echo __pycache__ >repository/.gitignore
    commit repository awkward-cpp/src/cpu-kernels/awkward_localindex.cpp '/* as released */'
    cp -r "$JOBS" jobs
    (($# == 0)) || printf '_all = picks()\ndef picks(): return {it: _all[it] for it in "%s".split()}\n' "$*" \
        >>jobs/akjobs/operation_cases.py
    cat >install <<END
site=\$(echo "\$VIRTUAL_ENV"/lib/python*/site-packages)
echo "$PACKAGES" >"\$site/dependencies.pth"
cp -r src/awkward "$PACKAGES"/awkward_cpp* "\$site"
echo '{"dir_info": {}}' >"\$(echo "\$site"/awkward_cpp-*.dist-info)/direct_url.json"
cc -shared -fPIC -x c awkward-cpp/src/cpu-kernels/* -o "\$site/awkward_cpp/lib/libawkward-cpu-kernels.so" \
    -Wl,--no-as-needed -L"$PACKAGES/awkward_cpp/lib" -Wl,-rpath,"$PACKAGES/awkward_cpp/lib" -lawkward-cpu-kernels
END
    # pip is not needed here, and is most of the time that making an environment takes.
    printf '#!/bin/sh\nexec "%s" "$@" --without-pip\n' "$AWKWARD" >python && chmod +x python
}

# Usage: propose FILE SED_SCRIPT
# Replaces the branch `change` by one commit on main.
propose() {
    git -C repository checkout --quiet -B change main
    commit repository "$1" "$(sed -E "$2" "repository/$1")"
}

# Usage: pull_request STATUS [OPTION...]
pull_request() {
    submit "$1" jobs/pull-request.yaml --set "repository=$PWD/repository" --set candidate=change \
        --set "interpreter=$PWD/python" --set "install=$(cat install)" --set packages= --set shape=8:4 "${@:2}"
}

# Usage: noted REGEX
noted() {
    json "any(.workload_notes[]; test(\"$1\"))"
}

@test "awkward changes: each kind of edit is placed, or widens the choice" {
    write_contracts repository
    mkdir exchange
    AWKWARD_SIDE=candidate AWKWARD_PYTHON=$AWKWARD device=cpu MATRIX_EXCHANGE=$PWD/exchange PYTHONPATH=$JOBS \
        base_contracts=$PWD/repository candidate_contracts=$PWD/repository "$AWKWARD" -B "$BATS_TEST_DIRNAME/awkward_placing.py"
}

# bats test_tags=thorough
@test "awkward changes: a fault on one layout's path is found with nothing named, and the rest is left out" {
    repository local_index num drop_none
    propose src/awkward/contents/regulararray.py \
        's/NumpyArray\(localindex.data\)/NumpyArray(localindex.data + 1)/'
    pull_request 1 --set timed=no
    json '[.cases[] | select(.parity == "failed") | .case] | length == 1 and (.[0] | test("^local_index.*layout=regular"))'
    json 'all(.cases[]; .case | startswith("local_index"))'
    noted '^For src/awkward/contents/regulararray.py: RegularArray._local_index: 1 operation'
    json '.coverage[] | select(.group == "Operations checked") | .gaps | sort == ["drop_none", "num"]'
}

# bats test_tags=thorough
@test "awkward changes: a kernel's file brings its kernel and the operations that reach it" {
    repository local_index num
    git -C repository checkout --quiet -b change
    commit repository awkward-cpp/src/cpu-kernels/awkward_localindex.cpp '#include <stdint.h>
typedef struct { const char *message, *file; int64_t id, attempt; } Record;
Record awkward_localindex_64(int64_t *to, int64_t length) {
    for (int64_t i = 0; i < length; i++) to[i] = (uint8_t)i;
    return (Record){ 0 };
}'
    pull_request 1 --set timed=no
    json 'all(.cases[]; .case | test("^(awkward_localindex|local_index)"))'
    noted '^Chosen on the CPU: 1 of 3 kernels'

    sed -i /direct_url/d install
    pull_request 3
    contains "$output" "took awkward-cpp from a package index"
}

# bats test_tags=thorough
@test "awkward changes: code that no case runs keeps the job from passing" {
    repository num
    propose src/awkward/operations/ak_num.py 's/raise AxisError\(/raise KeyError(/'
    pull_request 3 --set timed=no
    noted '^Changed and not checked, since no case runs the lines that changed: src/awkward/operations/ak_num.py: _impl'
    pull_request 0 --set timed=no --set unreached=pass

    propose src/awkward/operations/ak_num.py 's/^    axis=1,/    axis=+1,/'
    pull_request 3 --set timed=no
    noted '^Changed and not checked, since a default value differs'

    propose src/awkward/_connect/cuda/cuda_kernels/cuda_common.cu '1i int more;'
    pull_request 3 --set timed=no
    noted '^Changed and not checked, since this host has no GPU'
}

# bats test_tags=thorough
@test "awkward changes: prose chooses nothing, an unknown file everything, and a crash its operation" {
    repository num local_index
    propose src/awkward/operations/ak_num.py 's/^    Args:/    Arguments:/'
    pull_request 0
    json '[.cases[].parity] == ["passed", "passed"]'
    noted '^Left out, as having no effect on what runs: src/awkward/operations/ak_num.py'

    commit repository setup.cfg '[unknown]'
    pull_request 0 --set timed=no
    noted '^Widened to every kernel and operation for setup.cfg'
    json 'all(.coverage[]; .gaps == [])'

    propose src/awkward/operations/ak_num.py 's/# Implementation/__import__("os").abort()/'
    pull_request 1 --set timed=no --axis layout=listoffset
    noted '^The candidate crashed or hung in num,'
}

# bats test_tags=thorough
@test "awkward changes: a job that would answer another question is refused" {
    repository num
    git -C repository branch change
    pull_request 3
    contains "$output" "base and candidate have the same files"
    pull_request 3 --set kernel=localindex
    contains "$output" "also pass --set job="
    pull_request 3 --set job=kernels
    contains "$output" "this host has no GPU: for the CPU's, pass --set device=cpu"

    propose src/awkward/operations/ak_num.py 's/raise AxisError\(/raise KeyError(/'
    sed -i "s|cp -r src/awkward|cp -r '$PACKAGES/awkward'|" install
    pull_request 3
    contains "$output" "is not the checkout's src/awkward/operations/ak_num.py"
}

# bats test_tags=thorough
@test "awkward changes: C++ is compiled again only if it, or how it is built, has changed" {
    tools=$("$(python_with scikit-build-core pip)" -c 'import site; print(site.getsitepackages()[0])')
    mkdir -p awkward-cpp/src/awkward_cpp src && touch awkward-cpp/src/awkward_cpp/__init__.py
    printf '%s\n' '[build-system]' 'build-backend = "scikit_build_core.build"' 'requires = []' \
        '[project]' 'name = "awkward_cpp"' 'version = "1"' >awkward-cpp/pyproject.toml
    printf '%s\n' 'cmake_minimum_required(VERSION 3.15)' 'project(stand_in C)' "file(APPEND $PWD/compiled \"x\")" \
        'add_library(kernels SHARED kernels.c)' 'install(TARGETS kernels DESTINATION awkward_cpp/lib)' >awkward-cpp/CMakeLists.txt
    mkdir checkout && mv awkward-cpp src checkout && cd checkout

    # Usage: installs ANSWER COMPILATIONS
    installs() {
        rm -rf ../venv && "$AWKWARD" -m venv --without-pip ../venv
        echo "$tools" >"$(echo ../venv/lib/python*/site-packages)/tools.pth"
        ../venv/bin/python -I "$JOBS/akjobs/install.py" 'rm -rf ../venv/lib/*/site-packages/awkward_cpp # as when pip replaces a release
            ../venv/bin/python -m pip install --quiet --no-build-isolation ./awkward-cpp'
        same "$(../venv/bin/python -c 'import awkward_cpp, ctypes
print(ctypes.CDLL(awkward_cpp.__path__[0] + "/lib/libkernels.so").answer())') $(<../compiled)" "$1 $2"
    }
    echo 'int answer(void) { return 1; }' >awkward-cpp/kernels.c
    installs 1 x
    echo 'edited = True' >src/module.py
    MATRIX_CFLAGS=-Ielsewhere installs 1 x
    sed -i s/1/2/ awkward-cpp/kernels.c
    installs 2 xx
    CFLAGS=-O1 installs 2 xxx
    sed -i s/2/1/ awkward-cpp/kernels.c
    installs 1 xxx
}
