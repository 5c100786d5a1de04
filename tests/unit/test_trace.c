/* Which records of a trace count, and what they add up to. */
#include "daemon/gpu/nvidia/cupti_abi.h"
#include "daemon/gpu/tally.h"
#include "tests/unit/unit.h"

#define FENCE(id, at) "own " #id "\ncall " #id " " #at " " #at " 1 0 cuCtxSynchronize\n"

static Trace *read_trace(const char *text)
{
    Trace *trace = trace_new();
    trace_add(trace, text, false);
    return trace;
}

static Tally tally(const char *text)
{
    g_autoptr(Trace) trace = read_trace(text);
    Tally found = tally_metrics(trace);
    for (int metric = 0; metric < N_METRICS; metric++)
        found.why[metric] = g_intern_string(found.why[metric]);
    return found;
}

static int64_t value(const Tally *found, MetricId metric)
{
    assert_null(found->why[metric]);
    return found->values[metric];
}

static void test_work_counts_if_its_call_starts_in_a_range(void **state)
{
    Tally metrics = tally("start\n"
                          "kernel 3 900 950 7 1 1 1 1 1 1 late\n"
                          "call 1 50 150 1 1 cudaLaunchKernel\n"
                          "kernel 1 110 190 7 1 1 1 1 1 1 launched_before\n"
                          "call 3 199 300 2 0 cuLaunchKernel\n"
                          "call 4 201 210 1 1 cudaDeviceSynchronize\n"
                          "call 5 160 170 1 0 cuCtxSynchronize\n"
                          "own 5\n"
                          "call 6 171 175 1 1 cudaGraphLaunch\n"
                          "kernel 6 200 205 7 1 1 1 1 1 1 node\n"
                          "kernel 6 205 210 7 1 1 1 1 1 1 node\n"
                          "range 0 100 200\n"
                          "end\n");
    assert_int_equal(value(&metrics, METRIC_KERNEL_LAUNCHES), 3);
    assert_int_equal(value(&metrics, METRIC_KERNEL_NS), 60);
    assert_int_equal(value(&metrics, METRIC_SYNC_CALLS), 0);
}

static void test_only_calls_that_block_the_host_are_waits(void **state)
{
    Tally metrics = tally("start\nrange 0 100 200\n"
                          "call 1 101 102 1 1 cudaStreamWaitEvent\n"
                          "call 2 103 104 1 1 cudaEventQuery\n"
                          "call 3 105 115 1 1 cudaEventSynchronize\n"
                          "call 4 106 114 1 0 cuEventSynchronize\n"
                          "call 5 106 109 2 0 cuStreamSynchronize\n"
                          "call 6 120 121 1 1 cudaMemcpyAsync\n"
                          "copy 6 122 123 7 8 2 2 0 3\n"
                          "end\n");
    assert_int_equal(value(&metrics, METRIC_SYNC_CALLS), 2);
    assert_int_equal(value(&metrics, METRIC_SYNC_NS), 13);
    assert_int_equal(value(&metrics, METRIC_QUERY_CALLS), 1);
    assert_int_equal(value(&metrics, METRIC_D2H_BYTES), 8);
    assert_int_equal(value(&metrics, METRIC_BLOCKING_COPIES), 0);
}

static void test_a_copy_blocks_by_its_direction_and_its_memory(void **state)
{
    static const struct {
        const char *call;
        int direction, source, destination;
        bool blocks;
    } copies[] = {
        { "cudaMemcpy", COPY_D2D, MEMORY_DEVICE, MEMORY_DEVICE, false },
        { "cudaMemcpyPeer", COPY_PEER, MEMORY_DEVICE, MEMORY_DEVICE, false },
        { "cudaMemcpy", COPY_H2D, MEMORY_PINNED, MEMORY_DEVICE, true },
        { "cuMemcpyDtoH", COPY_D2H, MEMORY_DEVICE, MEMORY_PINNED, true },
        { "cudaMemcpyAsync", COPY_H2D, MEMORY_PINNED, MEMORY_DEVICE, false },
        { "cudaMemcpyAsync", COPY_H2D, MEMORY_PAGEABLE, MEMORY_DEVICE, true },
        { "cudaMemcpyAsync", COPY_D2H, MEMORY_DEVICE, MEMORY_PAGEABLE, true },
        { "cudaMemcpyAsync", COPY_H2H, MEMORY_PINNED, MEMORY_PINNED, true },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++) {
        g_autofree char *text = g_strdup_printf(
            "start\nrange 0 100 200\ncall 1 101 102 1 1 %s\ncopy 1 103 104 7 8 %d %d 0 %d\nend\n",
            copies[i].call, copies[i].direction, copies[i].destination, copies[i].source);
        Tally metrics = tally(text);
        assert_int_equal(value(&metrics, METRIC_BLOCKING_COPIES), copies[i].blocks);
    }
}

static void test_a_free_blocks_if_it_frees_something_at_once(void **state)
{
    Tally metrics = tally("start\nrange 0 100 200\n"
                          "call 1 101 102 1 1 cudaFree\nmemory 1 101 2 3 64 4096\n"
                          "call 2 103 104 1 1 cudaFree\n"
                          "call 3 105 106 1 1 cudaFreeAsync\nmemory 3 105 2 3 64 8192\n"
                          "end\n");
    assert_int_equal(value(&metrics, METRIC_BLOCKING_FREES), 1);
}

static void test_what_is_harmless_keeps_the_trace(void **state)
{
    static const char *const oddities[] = {
        /* Another thread is in a call that began before the range, or after it. */
        "call 1 0 0 2 1 cudaEventSynchronize\n",
        "call 1 50 0 2 1 cudaEventSynchronize\n",
        "call 10 0 0 2 1 cudaEventSynchronize\n",
        /* Launches that have no kernel of their own. */
        "call 3 110 120 1 1 cudaLaunchKernel\nfailed 3\n",
        "call 3 110 111 1 1 cudaStreamBeginCapture\ncall 4 112 120 1 1 cudaLaunchKernel\n",
        ("call 3 110 120 1 1 cudaLaunchKernel\ncall 4 111 119 1 1 cudaLaunchKernel\n"
         "kernel 4 130 140 7 1 1 1 1 1 1 k\n"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(oddities); i++) {
        g_autofree char *text =
            g_strconcat("start\nrange 1 100 200\n" FENCE(2, 90) FENCE(9, 210), oddities[i], "end\n", NULL);
        Tally metrics = tally(text);
        assert_int_equal(value(&metrics, METRIC_SYNC_CALLS), 0);
    }
}

static void test_busy_time_leaves_out_gaps_and_counts_overlaps_once(void **state)
{
    g_autoptr(Trace) trace = read_trace("start\nrange 0 100 200\ncall 1 101 102 1 1 cudaGraphLaunch\n"
                                        "kernel 1 300 340 7 1 1 1 1 1 1 first\nkernel 1 310 320 8 1 1 1 1 1 "
                                        "1 inside\nkernel 1 330 350 9 1 1 1 1 1 1 across\n"
                                        "copy 1 400 405 7 8 8 3 0 3\nmemset 1 500 502 7 8\nend\n");
    assert_int_equal(tally_busy_ns(trace), 57);
}

static void test_a_call_is_on_other_streams_if_all_its_work_is(void **state)
{
    static const char marked[] =
        "start\nown 1\ncall 1 80 81 1 0 cuMemsetD8Async\nmemset 1 82 83 13 1\nrange 0 100 200\n"
        "call 2 101 102 1 1 cudaGraphLaunch\nkernel 2 110 120 13 1 1 1 1 1 1 a\nkernel 2 110 120 20 1 1 1 1 "
        "1 1 b\n";
    g_autofree char *graph = g_strconcat(marked, "end\n", NULL);
    g_autofree char *stray = g_strconcat(
        marked, "call 3 103 104 1 1 cudaLaunchKernel\nkernel 3 110 120 20 1 1 1 1 1 1 c\nend\n", NULL);
    g_autoptr(Trace) covered = read_trace(graph);
    g_autoptr(Trace) uncovered = read_trace(stray);
    assert_false(covered->other_streams);
    assert_true(uncovered->other_streams);
}

static void test_unaccounted_memory_is_not_zero(void **state)
{
    Tally metrics = tally("start\nrange 0 100 200\ncall 1 101 102 1 0 cuMemCreate\nend\n");
    assert_non_null(strstr(metrics.why[METRIC_DEVICE_PEAK_BYTES], "cuMemCreate"));
    assert_int_equal(value(&metrics, METRIC_KERNEL_LAUNCHES), 0);
}

static void test_a_flawed_trace_has_a_reason_for_every_metric(void **state)
{
    static const char *const flaws[][2] = {
        { "start\nrange 0 100 200\n", "has no end" },
        { "start\nrange 0 100 200\nend", "has no end" },
        { "start\nend\nrange 0 100 200\n", "has no end" },
        { "start\nrange 0 100 200\ncall 1 x\nend\n", "damaged" },
        { "start\nrange 0 100 200\ncall 1 0 0 1 1 cudaFree\nend\n", "did not collect" },
        { "start\nrange 0 100 200\nkernel 0 150 160 7 1 1 1 1 1 1 orphan\nend\n", "cannot be tied" },
        { "start\nrange 0 100 200\ncall 1 150 0 1 1 cudaStreamSynchronize\nend\n", "did not collect" },
        { "start\nrange 0 100 200\ncall 1 150 160 1 1 cudaLaunchKernel\nend\n", "no record of some kernels" },
        { "start\nrange 0 100 200\nspan 0 50 300\ncall 1 9000000000 9000000001 1 1 cudaFree\nend\n",
          "not on the clock" },
        { "start\nrange 0 100 200\ncall 1 150 160 1 1 cudaLaunchCooperativeKernel\nend\n",
          "no record of some kernels" },
        { "start\nrange 0 100 200\ncall 1 150 160 1 1 cudaGraphLaunch\nend\n", "no record of some kernels" },
        { "start\nrange 0 100 200\ncall 1 150 160 1 1 cudaGraphLaunch\nkernel 1 170 180 7 1 1 1 1 1 1 "
          "a\nkernel 1 180 "
          "190 7 1 1 1 1 1 1 b\n"
          "call 2 161 162 1 1 cudaLaunchKernel\nend\n",
          "no record of some kernels" },
        { "start\nrange 1 100 200\nend\n", "lacks the fences" },
        { "start\nrange 1 100 200\n" FENCE(1, 90) "end\n", "lacks the fences" },
        { "start\nrange 1 100 200\n" FENCE(1, 210) FENCE(2, 220) "end\n", "lacks the fences" },
        { "start\nrange 1 100 200\n" FENCE(1, 90) FENCE(2, 190) "end\n", "not on the clock" },
        { "start\nrange 1 100 200\n" FENCE(1, 90) FENCE(3, 210) "call 2 0 0 2 1 cudaFree\nend\n",
          "did not collect" },
        { "start\nrange 0 100 200\nstart\nend\n", "called exec" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(flaws); i++) {
        Tally metrics = tally(flaws[i][0]);
        EACH_METRIC(metric, TRACE_METRICS)
            assert_non_null(strstr(metrics.why[metric - metric_table], flaws[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_work_counts_if_its_call_starts_in_a_range),
        cmocka_unit_test(test_only_calls_that_block_the_host_are_waits),
        cmocka_unit_test(test_a_copy_blocks_by_its_direction_and_its_memory),
        cmocka_unit_test(test_a_free_blocks_if_it_frees_something_at_once),
        cmocka_unit_test(test_what_is_harmless_keeps_the_trace),
        cmocka_unit_test(test_busy_time_leaves_out_gaps_and_counts_overlaps_once),
        cmocka_unit_test(test_a_call_is_on_other_streams_if_all_its_work_is),
        cmocka_unit_test(test_unaccounted_memory_is_not_zero),
        cmocka_unit_test(test_a_flawed_trace_has_a_reason_for_every_metric),
    };
    return cmocka_run_group_tests_name("trace", tests, NULL, NULL);
}
