#!/usr/bin/env bats
# ab --install, on a project and an index that are made here.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helpers

export CC=true CXX=true CUDACXX=true

# Usage: user_has NAME VERSION RECORD...
user_has() {
    mkdir "$SITE/$1-$2.dist-info"
    printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n' "$1" "$2" >"$SITE/$1-$2.dist-info/METADATA"
    printf '%s,,\n' "${@:3}" >"$SITE/$1-$2.dist-info/RECORD"
}

# Usage: publish NAME VERSION
publish() {
    (cd project && python3 -Bc "import backend; backend.pack('../index', '$1', '$2', {'$1.py': 'version = $2'})")
}

# The user has an editable install of the project, a copy of one of its modules, a library and a tool.
arrange() {
    mkdir -p index project/src/toy
    cat >project/backend.py <<'END'
import zipfile

def pack(folder, name, version, files, needs=()):
    about, wheel = f"{name}-{version}.dist-info", f"{name}-{version}-py3-none-any.whl"
    files[about + "/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n" + "".join(f"Requires-Dist: {need}\n" for need in needs)
    files[about + "/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[about + "/RECORD"] = "".join(f"{path},,\n" for path in [*files, about + "/RECORD"])
    with zipfile.ZipFile(f"{folder}/{wheel}", "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return wheel

def build_wheel(folder):
    import os
    assert os.path.isfile("README") and not os.path.isdir("README") and not os.path.isfile("src")
    files = {"toy/__init__.py": open("src/toy/__init__.py").read(), "toy/made.py": open("generated").read()}
    return pack(folder, "toy", "1", files, open("needs").read().split())
END
    printf '%s\n' '[build-system]' 'requires = []' 'build-backend = "backend"' 'backend-path = ["."]' >project/pyproject.toml
    echo 'library fetched' >project/needs
    echo 1 >project/README
    commit project src/toy/__init__.py 'which = "old"'
    python3 -m venv --without-pip user
    SITE=$(echo "$PWD"/user/lib/*/site-packages)
    user_has toy 1 toy.pth gone.py
    echo "$PWD/project/src" >"$SITE/toy.pth"
    touch "$SITE/gone.py"
    user_has library 1 library.py
    echo 'version = 1' >"$SITE/library.py"
    user_has tool 1 tool.py
    printf '[console_scripts]\ntool = tool:main\n' >"$SITE/tool-1.dist-info/entry_points.txt"
    cat >"$SITE/tool.py" <<END
def main():
    import importlib.util, os, toy.made, library, fetched
    assert "/build/env/" in toy.__file__ and not importlib.util.find_spec("gone")
    assert os.path.exists(os.environ["MATRIX_BUILD"] + "/../source/src/toy/made.py")
    print(toy.which, library.version, fetched.version, file=open("$PWD/" + os.environ["MATRIX_VARIANT"], "w"))
END
    publish library 2
    publish fetched 1
    export PIP_NO_INDEX=1 PIP_FIND_LINKS=$PWD/index UV_OFFLINE=1 UV_FIND_LINKS=$PWD/index UV_NO_CONFIG=1
    start_daemon
    cd project || return
}

# Usage: ab ARGUMENT...
ab() {
    run -0 --separate-stderr matrixctl ab --install --python ../user/bin/python --build 'touch generated; cd /' --rounds 1 \
        --accept '*' --verdicts-only --format json "$@"
}

# bats test_tags=thorough
@test "with uv, each variant has its own package, the user's others, and the same versions of the rest" {
    local python
    python=$(python_with_uv)
    mkdir tools && ln -s "${python%/*}/uv" tools
    PATH=$PWD/tools:$PATH
    arrange
    ab -- tool
    [ "$(cat ../baseline ../candidate | xargs)" = "old 1 1 old 1 1" ]
    contains "$(matrixctl logs 1)" "Installed 2 packages"

    (cd .. && publish fetched 2)
    echo 'which = "new"' >src/toy/__init__.py
    echo 'library>=2 fetched' >needs
    printf '%s\n' 'import tool' 'def bench_nothing(case):' '    tool.main()' '    case.measure(lambda: 1)' >../bench.py
    ab ../bench.py
    [ "$(cat ../baseline ../candidate | xargs)" = "old 1 1 new 2 1" ]
    [ "$(<"$SITE/library.py")" = "version = 1" ]

    echo 2 >README
    ab ../bench.py
    json 'all(.variants[]; .environment.build.cached) and .variants[1].environment.build.edited_since == ["README"]'
}

# bats test_tags=sanitize
@test "with pip too, and a failure names its cause" {
    local pip
    pip=$(environment install_pip 'pip>=22.3')
    PATH=$BUILD_DIR:/usr/bin:/bin
    ! command -v uv || skip "uv is among the system's programs"
    arrange
    ln -s "$pip"/lib/*/site-packages/pip* "$SITE"
    rm pyproject.toml
    run -2 matrixctl ab --install -- tool
    contains "$output" "no setup.py or pyproject.toml describes a package"
    git checkout -q pyproject.toml
    run -2 matrixctl ab --install --python absent -- tool
    contains "$output" "there is no interpreter absent"

    (cd src && matrixctl ab --install --python ../../user/bin/python --build 'touch ../generated' --print-spec -- tool) >../job.yaml
    sed -i '/^  candidate:/d; s/^workload:.*/check: tool/' ../job.yaml
    submit 0 ../job.yaml
    [ "$(<../baseline)" = "old 1 1" ]

    commit . backend.py 'raise SystemExit("no compiler")'
    submit 3 ../job.yaml
    json '.error.log | contains("no compiler") and contains("its build backend, backend, failed")'
}
