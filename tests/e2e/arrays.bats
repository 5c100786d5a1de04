#!/usr/bin/env bats
# Parity of arrays, from real CPU builds of JAX and PyTorch.
# shellcheck disable=SC2034 # helpers.bash reads PYTHON

load fakes
load frameworks
load pairs

setup() {
    sandbox
}

# bats test_tags=thorough
@test "arrays: JAX's equal NumPy's, and keep their element types" {
    need_jax
    compare_pairs <<'END'
import jax, jax.numpy as jnp, numpy as np
from jax.experimental.sparse import BCOO

def of(dtype, last=3): return jnp.array([1, 2, last], dtype)

def refuse(self): raise AssertionError("a large array must not become a list")
type(of("float32")).tolist = refuse

PAIRS = {
    "numpy": (np.array([1, 2, 3], "float32"), of("float32")),
    "scalar": (np.int32(6), of("int32").sum()),
    "float8": (of("float8_e4m3fn"), np.asarray(of("float8_e4m3fn"))),
    "key": (jax.random.key(1), jax.random.key(1)),
    "other_key": (jax.random.key(1), jax.random.key(2)),
    "bfloat16_type": (of("float32"), of("bfloat16")),
    "bfloat16_value": (of("bfloat16"), of("bfloat16", 3.5)),
    "float8_type": (of("float8_e4m3fn"), of("float8_e5m2")),
    "float8_value": (of("float8_e5m2"), of("float8_e5m2", 3.5)),
    "float4_value": (of("float4_e2m1fn"), of("float4_e2m1fn", -0.5)),
    "int4_type": (of("int8"), of("int4")),
    "int4_value": (of("int4"), of("int4", -8)),
    "sparse": (np.eye(2, dtype="float32"), BCOO.fromdense(jnp.eye(2), nse=3)),
    "long_double": (np.ones(1), np.ones(1, np.longdouble)),
}
END
    parity_is passed numpy scalar float8 key sparse
    fails_with other_key 'result["key"][1]: baseline 1, candidate 2'
    fails_with bfloat16_type 'result: baseline float32[3], candidate bfloat16[3]'
    fails_with bfloat16_value 'result[2]: baseline 3, candidate 3.5'
    fails_with float8_type 'result: baseline float8_e4m3fn[3], candidate float8_e5m2[3]'
    fails_with float8_value 'result[2]: baseline 3, candidate 3.5'
    fails_with float4_value 'result[2]: baseline 3, candidate -0.5'
    fails_with int4_type 'result: baseline int8[3], candidate int4[3]'
    fails_with int4_value 'result[2]: baseline 3, candidate -8'
    fails_with long_double 'result: baseline float64[1], candidate float128[1]'
}

# bats test_tags=thorough
@test "arrays: PyTorch's keep their values and types, however narrow" {
    need_torch
    compare_pairs <<'END'
import numpy as np, torch

def of(dtype, last=3): return torch.tensor([1, 2, last]).to(dtype)
def packed(dtype, *rows): return torch.tensor(rows, dtype=torch.uint8).view(dtype)
def quantized(last): return torch.quantize_per_tensor(of(torch.float32, last), 0.5, 0, torch.qint8)
def huge(last): return torch.sparse_coo_tensor([[7], [9]], [last], (10**6, 10**6))
def nested(last): return torch.nested.nested_tensor([torch.ones(1), of(torch.float32, last)], layout=torch.jagged)

class Packed:
    def __init__(self, tensor): self.tensor = tensor
    def __dlpack__(self, **options): return self.tensor.__dlpack__(**options)

FLOAT4 = torch.float4_e2m1fn_x2
PAIRS = {
    "numpy": (np.arange(6).reshape(2, 3).T, torch.arange(6).reshape(2, 3).T),
    "empty": (np.zeros((0, 2), "float32"), torch.zeros(0, 2)),
    "complex32": (of(torch.complex32, 1 + 2j), of(torch.complex32, 1 + 2j)),
    "float4": (packed(FLOAT4, [1, 2], [3, 4]), packed(FLOAT4, [1, 3], [2, 4]).T),
    "dlpack": (of(torch.bfloat16), Packed(of(torch.bfloat16))),
    "complex32_value": (of(torch.complex32, 1 + 2j), of(torch.complex32, 1 + 9j)),
    "complex32_type": (of(torch.complex64), of(torch.complex32)),
    "float8_type": (of(torch.float32), of(torch.float8_e4m3fn)),
    "float8_value": (of(torch.float8_e4m3fn), of(torch.float8_e4m3fn, 3.25)),
    "float4_value": (packed(FLOAT4, 0x21, 0x73), packed(FLOAT4, 0x21, 0x93)),
    "bits": (packed(torch.uint4, 1, 2), packed(torch.uint4, 1, 3)),
    "quantized": (quantized(3), quantized(3.5)),
    "sparse": (np.eye(2, dtype="float32"), torch.eye(2).to_sparse_csr()),
    "parameter": (np.ones(2, "float32"), torch.nn.Parameter(torch.ones(2))),
    "returned": (np.linalg.slogdet(np.eye(2)), torch.linalg.slogdet(torch.eye(2, dtype=torch.float64))),
    "sparse_value": (huge(3), huge(4)),
    "nested": (nested(3), nested(4)),
}
END
    parity_is passed numpy empty complex32 float4 dlpack sparse parameter returned
    fails_with sparse_value 'result[7][9]: baseline 3, candidate 4'
    fails_with complex32_value 'result[2]: baseline 1+2i, candidate 1+9i'
    fails_with complex32_type 'result: baseline complex64[3], candidate complex32[3]'
    fails_with float8_type 'result: baseline float32[3], candidate float8_e4m3fn[3]'
    fails_with float8_value 'result[2]: baseline 3, candidate 3.25'
    fails_with float4_value 'result[3]: baseline 6, candidate -0.5 (1 of 4 elements differ'
    fails_with bits 'result[1]: baseline 2, candidate 3'
    fails_with quantized 'result[2]: baseline 3, candidate 3.5'
    fails_with nested 'result[1][2]: baseline 3, candidate 4'
}

@test "arrays: one with only DLPack is compared, whatever its strides" {
    PYTHON=$(python_with numpy)
    compare_pairs <<'END'
import numpy as np

class Packed:
    def __init__(self, array): self.array = array
    def __dlpack__(self, **options): return self.array.__dlpack__(**options)

class Old(Packed):
    def __dlpack__(self, stream=None): return self.array.__dlpack__()

class Guarded(Packed):
    dtype = "int64"
    def __array__(self): raise TypeError("no implicit copies")

class Nullable(Packed):
    def __array__(self): return np.array([np.nan])
    def tolist(self): return self.array

grid = np.arange(24).reshape(2, 3, 4)
VIEWS = [grid, grid.T, grid[::-1, 1:, ::-2], grid[:, :0], np.broadcast_to(grid[0, :, :1], (3, 20)), np.array(5),
         (grid * 1j).T, grid.astype("float16")[..., 1], grid % 3 == 0, np.arange(40, dtype="uint8")[::-1]]
PAIRS = {
    "views": (VIEWS, [Packed(view) for view in VIEWS]),
    "old": (grid.T, Old(grid.T)),
    "guarded": (grid, Guarded(grid)),
    "refused": (Packed(np.array(["a"])), Packed(np.array(["b"]))),
    "value": (Packed(grid.T), Packed(np.where(grid == 7, 0, grid).T)),
    "type": (Packed(grid), Packed(grid.astype("uint64"))),
    "null": (Nullable([None]), Nullable([np.nan])),
}
END
    parity_is passed views old guarded
    parity_is unchecked refused
    fails_with value 'result[3][1][0]: baseline 7, candidate 0 (1 of 24 elements differ)'
    fails_with type 'result: baseline int64[2][3][4], candidate uint64[2][3][4]'
    fails_with null 'result[0]: baseline none, candidate float64 NaN'
}

@test "arrays: one with only the CUDA array interface, or DLPack on a GPU, is read through the driver" {
    need_fakes
    compare_pairs 'device: gpu' <<'END'
import ctypes, struct

cuda, pointer = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p

def upload(values):
    data, address = struct.pack(f"{len(values)}i", *values), pointer()
    assert cuda.cudaMalloc(ctypes.byref(address), ctypes.c_size_t(len(data))) == 0
    assert cuda.cudaMemcpy(address, data, ctypes.c_size_t(len(data)), 1) == 0
    return address.value

class Device:
    def __init__(self, values, shape, **more):
        self.__cuda_array_interface__ = {
            "version": 3, "typestr": "<i4", "shape": shape, "data": (upload(values), False), **more}

class Packed:
    def __init__(self, values):
        self.shape = ctypes.c_int64(len(values) - 1)
        self.tensor = struct.pack("PiiiBBHPPQPP", upload(values), 2, 0, 1, 0, 32, 1, ctypes.addressof(self.shape), 0, 4, 0, 0)

    def __dlpack__(self):
        wrap = ctypes.pythonapi.PyCapsule_New
        wrap.restype = ctypes.py_object
        return wrap(self.tensor, b"dltensor", None)

PAIRS = {
    "strides": (Device([1, 2, 3, 4, 5, 6], (2, 3)), Device([1, 4, 2, 5, 3, 6], (2, 3), strides=(4, 8))),
    "dlpack": (Device([1, 2], (2,)), Packed([9, 1, 2])),
    "masked": (Device([1], (1,), mask=Device([1], (1,))),) * 2,
    "records": (Device([1], (1,), typestr="|V4"),) * 2,
    "value": (Device([1, 2], (2,)), Device([1, -2], (2,))),
    "type": (Device([1, 2], (2,)), Device([1, 2], (2,), typestr="<f4")),
}
END
    parity_is passed strides dlpack
    parity_is unchecked masked records
    fails_with value 'result[1]: baseline 2, candidate -2'
    fails_with type 'result: baseline int32[2], candidate float32[2]'
}
