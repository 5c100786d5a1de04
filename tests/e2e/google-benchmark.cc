// For google-benchmark.bats. Most cases report a manual time, and so take none and have no noise.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

using benchmark::internal::Benchmark;

static bool is_new;

// `seconds` takes the number of the iteration.
static Benchmark *add(const char *name, double (*seconds)(long))
{
    auto body = [=](benchmark::State &state) {
        long count = 0;
        for (auto _ : state)
            state.SetIterationTime(seconds(count++));
        state.counters["calls"] = static_cast<double>(count);
    };
    return benchmark::RegisterBenchmark(name, body)->UseManualTime();
}

static double steady(long)
{
    return 1e-4;
}

static double doubled(long)
{
    return is_new ? 2e-4 : 1e-4;
}

static void skip_one(benchmark::State &state)
{
    if (state.range(0) == 1)
        state.SkipWithError("not for one");
    for (auto _ : state)
        state.SetIterationTime(1e-4);
    state.SetComplexityN(state.range(0));
}

static void add_usual()
{
    add("usual/a+b (c|d) [e]{1}.*\\ 'é' $x", doubled);
    add("usual/twin", steady);
    add("usual/twin", doubled);
    add("usual/fixed", steady)->Iterations(7);
    add("usual/patient", steady)->MinTime(0.3);
    add("usual/summed", doubled)->Repetitions(3)->ReportAggregatesOnly();
    add("usual/threads", steady)->Threads(2)->Iterations(5);
}

static void add_biased()
{
    add("biased/cold", [](long count) { return count == 0 && is_new ? 6e-4 : 1e-5; });
    add("biased/rare", [](long count) { return count % 5000 == 4999 && is_new ? 25e-3 : 1e-5; });
    add("biased/lazy", [](long) {
        static int calls;
        return calls++ == 0 && is_new ? 0.2 : 1e-4;
    });
}

static void add_broken()
{
    add("broken/sound", steady);
    add("broken/crash", [](long) { return is_new ? (abort(), 0) : 1e-4; });
    add("broken/quit", [](long) { return is_new ? (exit(0), 0) : 1e-4; });
    if (!is_new)
        add("broken/gone", steady);
    benchmark::RegisterBenchmark("broken/fit", skip_one)->Arg(1)->Arg(2)->UseManualTime()->Complexity();
    add("hang", [](long) { return is_new ? pause() : 1e-4; });
}

int main(int argc, char **argv)
{
    is_new = std::strcmp(std::getenv("MATRIX_VARIANT"), "candidate") == 0;
    std::printf("A banner\nProcess %d\n", getpid());
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv))
        return 1;
    add_usual();
    add_biased();
    add_broken();
    benchmark::RegisterBenchmark("sleeps", [](benchmark::State &state) {
        for (auto _ : state)
            usleep(2000);
    })->Iterations(1);
    if (std::getenv("OWN_FILTER"))
        benchmark::RunSpecifiedBenchmarks(std::getenv("OWN_FILTER"));
    else
        benchmark::RunSpecifiedBenchmarks();
}
