"""One PyTorch computation: a workload, and as a script, torch.profiler's count and total of its kernels."""

import statistics

import torch


def computation():
    matrix = torch.ones(2048, 2048, device="cuda")
    return lambda: torch.relu(matrix @ matrix).sum(dim=1)


def bench_layer(case):
    case.measure(computation())


def profile(call):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        call()
        torch.cuda.synchronize()
    return [
        event.time_range.elapsed_us() * 1000
        for event in profiler.events()
        if event.device_type == torch.autograd.DeviceType.CUDA and not event.name.startswith("Mem")
    ]


if __name__ == "__main__":
    call = computation()
    _, *warm = [profile(call) for _ in range(4)]
    print(len(warm[0]), round(statistics.median(map(sum, warm))))
