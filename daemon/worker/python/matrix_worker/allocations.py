"""What one call allocates: from the host's heap, and from the memory pools of CuPy and PyTorch."""

from __future__ import annotations

import ctypes
import sys
from typing import Any, Callable, Dict, Union

from .call import Action

Counters = Dict[str, Union[int, str]]
# Makes one call, running the first action just before it and the second just after.
Probe = Callable[[Action, Action], None]

_HEAP = ("heap_allocs", "heap_alloc_bytes", "heap_peak_bytes")
_POOL = ("pool_allocs", "pool_alloc_bytes", "pool_growth_bytes", "pool_peak_bytes", "pool_retained_bytes")


def heap(probe: Probe, idle: Probe) -> Counters:
    """`idle` makes a call that does nothing, to show what calling itself takes."""
    process = ctypes.PyDLL(None)
    if not hasattr(process, "matrix_heap_read"):
        return {name: "the interpreter ignores LD_PRELOAD" for name in _HEAP}
    begin, end, read = process.matrix_heap_begin, process.matrix_heap_end, process.matrix_heap_read
    begin.restype = end.restype = None
    read.restype = ctypes.c_int64
    idle(begin, end)
    overhead = [read(0), read(1), 0]
    probe(begin, end)
    return {name: max(read(figure) - overhead[figure], 0) for figure, name in enumerate(_HEAP)}


class _CupyPool:
    def __init__(self, cupy: Any) -> None:
        self.figures = figures = dict.fromkeys(_POOL, 0)
        blocks: dict[int, int] = {}

        def malloc_postprocess(_: object, *, size: int, mem_size: int, pmem_id: int, **__: object) -> None:
            if pmem_id:
                blocks[pmem_id] = mem_size
                figures["pool_allocs"] += 1
                figures["pool_alloc_bytes"] += size
                figures["pool_retained_bytes"] += mem_size
                figures["pool_peak_bytes"] = max(figures["pool_peak_bytes"], figures["pool_retained_bytes"])

        def alloc_postprocess(_: object, *, mem_size: int, mem_ptr: int, **__: object) -> None:
            figures["pool_growth_bytes"] += mem_size if mem_ptr else 0

        def free_postprocess(_: object, *, pmem_id: int, **__: object) -> None:
            figures["pool_retained_bytes"] -= blocks.pop(pmem_id, 0)

        methods = {hook.__name__: hook for hook in (malloc_postprocess, alloc_postprocess, free_postprocess)}
        self._hook = type("Hook", (cupy.cuda.MemoryHook,), {"name": "matrixd", **methods})()

    def begin(self) -> None:
        self._hook.__enter__()

    def end(self) -> None:
        self._hook.__exit__(None, None, None)


class _TorchPool:
    # For each metric: the statistic after the call, and the one before it to subtract.
    _STATISTICS = (
        ("allocation.all.allocated", "allocation.all.allocated"),
        ("requested_bytes.all.allocated", "requested_bytes.all.allocated"),
        ("reserved_bytes.all.allocated", "reserved_bytes.all.allocated"),
        ("allocated_bytes.all.peak", "allocated_bytes.all.current"),
        ("allocated_bytes.all.current", "allocated_bytes.all.current"),
    )

    def __init__(self, torch: Any) -> None:
        self.figures: dict[str, int] = {}
        self._cuda = torch.cuda

    def begin(self) -> None:
        self._cuda.reset_peak_memory_stats()
        self._before = self._cuda.memory_stats()

    def end(self) -> None:
        after = self._cuda.memory_stats()
        self.figures = {
            name: after[new] - self._before[old] for name, (new, old) in zip(_POOL, self._STATISTICS)
        }


def pool(probe: Probe) -> Counters:
    """Hooks run Python, so this has a call of its own. With both libraries, their pools are added."""
    cupy, torch = sys.modules.get("cupy"), sys.modules.get("torch")
    pools: list[_CupyPool | _TorchPool] = [_CupyPool(cupy)] if cupy is not None else []
    if torch is not None and torch.cuda.is_initialized():
        if torch.cuda.get_allocator_backend() != "native":
            return {name: "PyTorch's allocator is not its native one" for name in _POOL}
        pools.append(_TorchPool(torch))
    if not pools:
        return {}
    probe(lambda: [each.begin() for each in pools], lambda: [each.end() for each in pools])
    return {name: sum(each.figures[name] for each in pools) for name in _POOL}
