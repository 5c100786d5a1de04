"""As much of PyTorch as the Python worker touches. An operation is one kernel and one pool block."""

import array
from collections import Counter
from types import SimpleNamespace

import fake_runtime

_pool = fake_runtime.Pool()
_statistics = Counter()
_current = SimpleNamespace(cuda_stream=0)


class Tensor:
    dtype = "torch.int64"

    def __init__(self, values):
        self._values = array.array("q", values)
        self.shape = (len(values),)
        self._address, self._size, grew = _pool.take(8 * len(values))
        _statistics.update(
            {
                "allocation.all.allocated": 1,
                "requested_bytes.all.allocated": 8 * len(values),
                "reserved_bytes.all.allocated": self._size if grew else 0,
                "allocated_bytes.all.current": self._size,
            }
        )
        _set_peak(max(_statistics["allocated_bytes.all.peak"], _statistics["allocated_bytes.all.current"]))
        fake_runtime.launch(_current.cuda_stream)

    def __del__(self):
        _pool.give(self._address, self._size)
        _statistics["allocated_bytes.all.current"] -= self._size

    def __add__(self, number):
        return Tensor([value + number for value in self._values])

    def cpu(self):
        fake_runtime.synchronize(_current.cuda_stream)
        return self

    def detach(self):
        return self

    to_dense = resolve_conj = resolve_neg = contiguous = detach

    def data_ptr(self):
        return self._values.buffer_info()[0]

    def numel(self):
        return len(self._values)

    def element_size(self):
        return self._values.itemsize


def _set_peak(size):
    _statistics["allocated_bytes.all.peak"] = size


def arange(count, device):
    return Tensor(range(count))


version = SimpleNamespace(cuda="13.0")
cuda = SimpleNamespace(
    is_available=lambda: True,
    is_initialized=lambda: True,
    get_allocator_backend=lambda: "native",
    memory_stats=lambda: dict(_statistics),
    reset_peak_memory_stats=lambda: _set_peak(_statistics["allocated_bytes.all.current"]),
    ExternalStream=lambda handle: SimpleNamespace(cuda_stream=handle),
    set_stream=lambda stream: vars(_current).update(vars(stream)),
    current_stream=lambda: _current,
)
