"""Drives libmatrix-gpu.so by hand, for behaviour.bats. Usage: harness.py LIBRARY fence|list|map|switch"""

import ctypes
import json
import os
import statistics
import subprocess
import sys
import time

gpu = ctypes.CDLL(sys.argv[1])


def require(function):
    function.restype = ctypes.c_char_p
    problem = function()
    assert problem is None, problem


def call():
    require(gpu.matrix_gpu_begin)
    gpu.matrix_gpu_submitted()
    require(gpu.matrix_gpu_fence)


def fence():
    require(gpu.matrix_gpu_open)
    gpu.matrix_gpu_record(True)
    call()
    gpu.matrix_gpu_record(False)


def list_processes():
    require(gpu.matrix_gpu_open)
    devices = json.loads(subprocess.check_output(["matrixctl", "devices", "--format", "json"]))
    (listed,) = [one["processes"] for one in devices if one["device"] == os.environ["MATRIX_GPU"]]
    print(json.dumps({"own": os.getpid(), "listed": listed}))


def map_memory():
    require(gpu.matrix_gpu_open)
    # A CUmemAllocationProp: pinned, with no handle to share, on device 0.
    properties, handle = (ctypes.c_int * 8)(1, 0, 1, 0), ctypes.c_ulonglong()
    create = ctypes.CDLL("libcuda.so.1").cuMemCreate
    assert create(ctypes.byref(handle), ctypes.c_size_t(2 << 20), properties, ctypes.c_ulonglong(0)) == 0


def switch():
    """Two processes take turns of six empty calls. Prints the median time of each place in a turn."""
    there, back = os.pipe(), os.pipe()
    child = os.fork()
    require(gpu.matrix_gpu_open)
    if not child:
        os.close(there[1])
        while os.read(there[0], 1):
            call()
            os.write(back[1], b".")
        os._exit(0)
    os.close(back[1])
    places = [[] for _ in range(6)]
    for _ in range(200):
        os.write(there[1], b".")
        assert os.read(back[0], 1)
        for times in places:
            started = time.perf_counter_ns()
            call()
            times.append(time.perf_counter_ns() - started)
    os.close(there[1])
    os.wait()
    print([round(statistics.median(times)) for times in places])


{"fence": fence, "list": list_processes, "map": map_memory, "switch": switch}[sys.argv[2]]()
