"""The fake libcuda, as the fake CuPy and PyTorch use it."""

import ctypes

_cuda = ctypes.CDLL("libcuda.so.1")
_pointer = ctypes.c_void_p


def _check(result):
    if result:
        raise RuntimeError(f"CUDA error {result}")


def launch(stream):
    _cuda.spin(_pointer(stream), ctypes.c_int64(20000))


def fault(stream):
    _cuda.write_nowhere(_pointer(stream))


def synchronize(stream):
    _check(_cuda.cudaStreamSynchronize(_pointer(stream)))


class Pool:
    """Hands out blocks of 512 bytes, and keeps those that come back."""

    def __init__(self):
        self.free = {}

    def take(self, size):
        """Returns the block's address and size, and whether the pool grew for it."""
        rounded = -(-size // 512) * 512
        if self.free.get(rounded):
            return self.free[rounded].pop(), rounded, False
        address = _pointer()
        _check(_cuda.cudaMalloc(ctypes.byref(address), ctypes.c_size_t(rounded)))
        return address.value, rounded, True

    def give(self, address, size):
        self.free.setdefault(size, []).append(address)
