#!/usr/bin/env bats
# A pytest suite on the scripted driver.

load fakes

@test "fakes: a test's fixtures and its call are on the job's stream, and the call is timed and traced there" {
    cat >test_add.py <<'END'
import cupy, pytest

@pytest.fixture(scope="module")
def numbers():
    assert cupy.cuda.get_current_stream().ptr != 0
    return cupy.arange(64)

def test_add(benchmark, numbers): assert benchmark(lambda: numbers + 1 + 2).get()[0] == 3
END
    printf '%s\n' "name: gpu" "device: gpu" "python: $(python_with pytest==7.0.1)" "workload: {pytest: test_add.py}" \
        "env: {PYTHONPATH: $FAKE_MODULES}" "measure: {rounds: 1}" >job.yaml
    submit 0
    counts test_add.py::test_add kernel_launches=2
    json '.cases[0].metrics | .event_ns.value >= 40000 and .device_ns.value > 0'
}
