/* The native workloads under Google Benchmark. Usage: google [--benchmark_OPTION...] PLANTED CASE...
 * The case "empty" calls the empty function. */
#include <benchmark/benchmark.h>
#include <cstring>

#include "kernels.h"

static void time_work(benchmark::State &state, const char *name, bool planted)
{
    Work *work = work_new(name, planted);
    for (auto _ : state)
        work_call(work);
    work_free(work);
}

static void time_empty(benchmark::State &state)
{
    for (auto _ : state)
        empty();
}

int main(int argc, char **argv)
{
    benchmark::Initialize(&argc, argv);
    for (int i = 2; i < argc; i++) {
        if (std::strcmp(argv[i], "empty") == 0)
            benchmark::RegisterBenchmark(argv[i], time_empty);
        else
            benchmark::RegisterBenchmark(argv[i], time_work, argv[i], *argv[1] == '1');
    }
    return benchmark::RunSpecifiedBenchmarks() ? 0 : 2;
}
