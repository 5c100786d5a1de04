/* Which records of a trace count, and what they add up to. */
#include "daemon/gpu/tally.h"
#include "schema/words.h"
#include "tests/unit/unit.h"

static json_t *tally(const char *text)
{
    g_autoptr(Trace) trace = trace_new();
    trace_add(trace, text, false);
    return tally_metrics(trace);
}

static void test_work_counts_if_its_call_starts_in_a_range(void **state)
{
    g_autoptr(json_t) metrics = tally("start\n"
                                      "kernel 3 900 950 7 late\n"
                                      "call 1 50 150 1 1 cudaLaunchKernel\n"
                                      "kernel 1 110 190 7 launched_before\n"
                                      "call 3 199 300 2 0 cuLaunchKernel\n"
                                      "call 4 201 210 1 1 cudaDeviceSynchronize\n"
                                      "call 5 160 170 1 0 cuCtxSynchronize\n"
                                      "own 5\n"
                                      "call 6 171 175 1 1 cudaGraphLaunch\n"
                                      "kernel 6 200 205 7 node\n"
                                      "kernel 6 205 210 7 node\n"
                                      "range 0 100 200\n"
                                      "end\n");
    assert_int_equal(json_get_int(metrics, "kernel_launches"), 3);
    assert_int_equal(json_get_int(metrics, "kernel_ns"), 60);
    assert_true(json_get_number(metrics, "sync_calls") == 0);
}

static void test_only_calls_that_block_the_host_are_waits(void **state)
{
    g_autoptr(json_t) metrics = tally("start\nrange 0 100 200\n"
                                      "call 1 101 102 1 1 cudaStreamWaitEvent\n"
                                      "call 2 103 104 1 1 cudaEventQuery\n"
                                      "call 3 105 115 1 1 cudaEventSynchronize\n"
                                      "call 4 106 114 1 0 cuEventSynchronize\n"
                                      "call 5 106 109 2 0 cuStreamSynchronize\n"
                                      "call 6 120 121 1 1 cudaMemcpyAsync\n"
                                      "copy 6 122 123 7 8 2 2 0\n"
                                      "end\n");
    assert_int_equal(json_get_int(metrics, "sync_calls"), 2);
    assert_int_equal(json_get_int(metrics, "sync_ns"), 13);
    assert_int_equal(json_get_int(metrics, "query_calls"), 1);
    assert_int_equal(json_get_int(metrics, "d2h_bytes"), 8);
    assert_true(json_get_number(metrics, "blocking_copies") == 0);
}

static void test_unaccounted_memory_is_not_zero(void **state)
{
    g_autoptr(json_t) metrics = tally("start\nrange 0 100 200\ncall 1 101 102 1 0 cuMemCreate\nend\n");
    assert_non_null(strstr(json_get_text(metrics, "device_peak_bytes"), "cuMemCreate"));
    assert_true(json_get_number(metrics, "kernel_launches") == 0);
}

static void test_a_flawed_trace_has_a_reason_for_every_metric(void **state)
{
    static const char *const flaws[][2] = {
        { "start\nrange 0 100 200\n", "has no end" },
        { "start\nrange 0 100 200\nend", "has no end" },
        { "start\nend\nrange 0 100 200\n", "has no end" },
        { "start\nrange 0 100 200\ncall 1 x\nend\n", "damaged" },
        { "start\nrange 0 100 200\ncall 1 0 0 1 1 cudaFree\nend\n", "did not collect" },
        { "start\nrange 0 100 200\nkernel 0 150 160 7 orphan\nend\n", "cannot be tied" },
        { "start\nrange 0 100 200\nstart\nend\n", "called exec" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(flaws); i++) {
        g_autoptr(json_t) metrics = tally(flaws[i][0]);
        for (const char *const *name = trace_metric_names; *name; name++)
            assert_non_null(strstr(json_get_text_or(metrics, *name, ""), flaws[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_work_counts_if_its_call_starts_in_a_range),
        cmocka_unit_test(test_only_calls_that_block_the_host_are_waits),
        cmocka_unit_test(test_unaccounted_memory_is_not_zero),
        cmocka_unit_test(test_a_flawed_trace_has_a_reason_for_every_metric),
    };
    return cmocka_run_group_tests_name("trace", tests, NULL, NULL);
}
