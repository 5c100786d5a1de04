#!/usr/bin/env bats
# jobs/nvbench's wrapper on real cuda-bench scripts.

load helpers

# Usage: tree FOLDER LAUNCHES
tree() {
    mkdir -p "$1/benchmarks"
    sed "s/^LAUNCHES = .*/LAUNCHES = $2/" "$ROOT/tests/gpu/cuda_bench.py" >"$1/benchmarks/add.py"
}

@test "nvbench: the wrapper finds twice the work in a cuda-bench script, and leaves its artifacts" {
    need_python cuda.bench,cupy
    tree base 1
    tree test 2
    # Each side's environment borrows the interpreter's packages, so nothing is downloaded.
    printf '#!/bin/sh\nexec "%s" "$@" --without-pip\n' "$PYTHON" >interpreter && chmod +x interpreter
    "$PYTHON" -c 'import sys; print("import site;", "; ".join(f"site.addsitedir({p!r})" for p in sys.path if p))' >borrowed.pth
    start_daemon
    CCCL_BENCH_ARTIFACT_TAG=out "$ROOT/jobs/nvbench/compare" base test --python-filter add --rounds 6 \
        --set "interpreter=$PWD/interpreter" --nvbench-args '--timeout 0.5' \
        --install "cp '$PWD/borrowed.pth' \"\$VIRTUAL_ENV\"/lib/python*/site-packages"
    [ -s bench-artifacts/out/summary.md ]
    [ -s bench-artifacts/out/base/py.add.json ]
    run --separate-stderr matrixctl report nvbench --format json
    keep nvbench
    tabulate "cuda-bench, twice the launches" slower "$(found '.cases[0] | "\(.verdict), \(.ratio)"')"
    json '[.cases[].verdict] == ["slower"]'
}
