"""One autotuned Triton kernel: a workload, and as a script, two calls to trace."""

import torch
import triton
import triton.language as tl

COUNT = 4096


@triton.autotune([triton.Config({"block": size}) for size in (256, 1024)], key=["count"])
@triton.jit
def add_one(numbers, out, count, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + at, tl.load(numbers + at, mask=at < count) + 1, mask=at < count)


def addition():
    numbers = torch.arange(COUNT, device="cuda")
    out = torch.zeros_like(numbers)

    def call():
        add_one[lambda chosen: (triton.cdiv(COUNT, chosen["block"]),)](numbers, out, COUNT)
        return out

    return call


def bench_add(case):
    case.measure(addition(), expected=list(range(1, COUNT + 1)))


if __name__ == "__main__":
    call = addition()
    call()
    assert call()[-1].item() == COUNT
