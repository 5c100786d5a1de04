"""As much of CuPy 14 as the Python worker touches. An operation is one kernel and one pool block."""

from types import SimpleNamespace

import fake_runtime

_pool = fake_runtime.Pool()
_hooks = {}
_current = SimpleNamespace(ptr=0)
_entered = [0]


class MemoryHook:
    def __enter__(self):
        assert self.name not in _hooks
        _hooks[self.name] = self

    def __exit__(self, *_):
        del _hooks[self.name]


class Stream:
    ptr = 15

    @classmethod
    def from_external(cls, other):
        stream = cls()
        version, stream.ptr = other.__cuda_stream__()
        assert version == 0
        return stream

    def use(self):
        _current.ptr = self.ptr

    def __enter__(self):
        _entered.append(self.ptr)
        self.use()

    def __exit__(self, *_):
        _entered.pop()
        _current.ptr = _entered[-1]


class ndarray:
    def __init__(self, values):
        self._values = values
        self._address, self._size, grew = _pool.take(8 * len(values))
        block = {"device_id": 0, "mem_size": self._size, "mem_ptr": self._address}
        for hook in _hooks.values():
            if grew:
                hook.alloc_postprocess(**block)
            hook.malloc_postprocess(size=8 * len(values), pmem_id=self._address, **block)
        fake_runtime.launch(_current.ptr)

    def __del__(self):
        _pool.give(self._address, self._size)
        for hook in _hooks.values():
            hook.free_postprocess(
                device_id=0, mem_size=self._size, mem_ptr=self._address, pmem_id=self._address
            )

    def __add__(self, number):
        return ndarray([value + number for value in self._values])

    def get(self):
        fake_runtime.synchronize(_current.ptr)
        return self._values


def arange(count):
    return ndarray(list(range(count)))


cuda = SimpleNamespace(
    MemoryHook=MemoryHook,
    Stream=Stream,
    get_current_stream=lambda: _current,
    runtime=SimpleNamespace(runtimeGetVersion=lambda: 13000),
)
