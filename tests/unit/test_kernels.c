/* The readers of real cubins and fatbins are tested in tests/e2e/kernels.bats, which has nvcc make them. */
#include "tests/unit/unit.h"

#include "daemon/gpu/code/occupancy.h"
#include "daemon/gpu/code/ptx.h"
#include "daemon/gpu/code/sass.h"
#include "daemon/gpu/code/symbols.h"
#include "daemon/gpu/tally.h"
#include "daemon/runner/passes/kernels/blame.h"

static void titles_do_not_depend_on_the_path_or_the_release(void **state)
{
    static const char *const table[][2] = {
        { "_ZN33_GLOBAL__N__08714691_4_k_cu_table4anonEPf", "(anonymous namespace)::anon(float*)" },
        { "_ZN3ns233_GLOBAL__N__08714691_4_k_cu_table4anonEPf", "ns2::(anonymous namespace)::anon(float*)" },
        { "_ZN31_INTERNAL_92204647_4_k_cu_table2shEf", "sh(float)" },
        { "__nv_static_22__08714691_4_k_cu_table__Z4statPf", "stat(float*)" },
        { "_ZN3cub17CUB_200802_SM_9004sortEv", "cub::sort()" },
        { "_ZN3cub16_V_300001_SM_9004sortEv", "cub::sort()" },
        { "_Z12CUB_2_kernelv", "CUB_2_kernel()" },
        { "plain", "plain" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        assert_text(symbol_title(table[i][0]), table[i][1]);
    const char *title = "void a::(anonymous namespace)::sort<b::Policy<(int)2>, int>(c::d*)";
    assert_text(title_abbreviate(title, KEEP_TEMPLATE), "sort<Policy<(int)2>, int>");
    assert_text(title_abbreviate(title, KEEP_NAME), "sort");
}

static void occupancy_is_bound_by_registers_shared_memory_or_blocks(void **state)
{
    assert_near(occupancy_of(90, 32, 0, 256), 1, 0);
    assert_near(occupancy_of(90, 40, 0, 256), 0.75, 0);
    assert_near(occupancy_of(90, 255, 0, 1024), 0, 0);
    assert_near(occupancy_of(80, 32, 49152, 256), 3 * 8 / 64.0, 0);
    assert_near(occupancy_of(86, 16, 0, 32), 16 / 48.0, 0);
    assert_true(isnan(occupancy_of(130, 32, 0, 256)));
}

static uint64_t digest_of_ptx(const char *statements)
{
    g_autofree char *text = g_strconcat(".version 9.0\n.target sm_90\n", statements, NULL);
    g_autoptr(GBytes) image = g_bytes_new(text, strlen(text));
    g_autoptr(GStringChunk) names = g_string_chunk_new(64);
    g_autoptr(Module) module = ptx_read(image, names, false, NULL);
    assert_non_null(module);
    return ((Definition *)module->definitions->pdata[module->definitions->len - 1])->digest;
}

static void ptx_is_the_same_under_other_labels_lines_and_folders(void **state)
{
    uint64_t digest = digest_of_ptx(".global .b8 $str[8] = {47, 97, 47, 107, 46, 99, 117};\n"
                                    ".entry k() { $L__BB0_1: mov.u64 %rd1, $str; bra $L__BB0_1; }");
    assert_true(
        digest ==
        digest_of_ptx(
            ".global .b8 $str$4[9] = {47, 98, 98, 47, 107, 46, 99, 117};\n"
            ".entry k() {\n.loc 1 9 2\n$L__BB7_1: // a loop\nmov.u64 %rd1, $str$4; bra $L__BB7_1; }"));
    assert_true(digest != digest_of_ptx(".global .b8 $str[8] = {47, 97, 47, 108, 46, 99, 117};\n"
                                        ".entry k() { $L__BB0_1: mov.u64 %rd1, $str; bra $L__BB0_1; }"));
}

static void fp64_operations_include_conversions(void **state)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(64);
    g_autoptr(Module) module = module_new(names);
    Definition *kernel = module_define(module, DEFINES_KERNEL, "k");
    kernel->symbol = 1;
    sass_read(
        module,
        "\t.section\t.text.k,\"ax\",@progbits\nk:\n"
        " /*0000*/ LDG.E.64 R2, desc[UR4][R2.64] ;\n /*0010*/ F2F.F64.F32 R2, R2 ;\n.L_x_7:\n"
        " /*0020*/ @!P0 DFMA R2, R2, R4, R6 ;\n /*0030*/ DEPBAR.LE SB0, 0x0 ;\n /*0040*/ BRA `(.L_x_7);\n"
        "\t.section\t.text.other,\"ax\",@progbits\n /*0000*/ DADD R2, R2, R4 ;\n");
    assert_int_equal(kernel->figures[KERNEL_FP64_OPS], 2);
    assert_true(g_str_has_suffix(
        kernel->listing,
        ".L0:\n    @!P0 DFMA R2, R2, R4, R6 ;\n    DEPBAR.LE SB0, 0x0 ;\n    BRA `(.L0);\n"));
}

static void idle_gaps_are_those_within_a_call(void **state)
{
    g_autoptr(Trace) trace = trace_new();
    trace_add(trace,
              "start\nrange 0 100 200\ncall 1 101 102 1 1 cudaGraphLaunch\n"
              "kernel 1 110 140 7 1 1 1 1 1 1 a\nkernel 1 120 130 8 1 1 1 1 1 1 inside\n"
              "kernel 1 147 150 7 1 1 1 1 1 1 b\n"
              "range 0 1000 2000\ncall 2 1001 1002 1 1 cudaGraphLaunch\n"
              "kernel 2 1100 1110 7 1 1 1 1 1 1 a\nmemset 2 1130 1140 7 8\nend\n",
              false);
    assert_null(trace->lost);
    assert_int_equal(tally_idle_ns(trace), 7 + 20);
}

typedef struct {
    const char *name; /* NULL ends a list */
    uint64_t duration_ns;
} Launch;

static GPtrArray *rounds_of(const Launch *launches)
{
    GPtrArray *rounds = g_ptr_array_new_with_free_func(kernel_round_free);
    g_autoptr(Trace) trace = trace_new();
    for (uint64_t now_ns = 0; launches->name; now_ns += launches++->duration_ns) {
        Event event = { .kind = EVENT_KERNEL,
                        .name = launches->name,
                        .start_ns = now_ns,
                        .end_ns = now_ns + launches->duration_ns,
                        .grid = { 1, 1, 1 },
                        .block = { 1, 1, 1 } };
        g_ptr_array_add(trace->events, g_memdup2(&event, sizeof event));
    }
    while (rounds->len < 6) {
        g_ptr_array_add(rounds, kernel_round_new());
        kernel_round_add(rounds->pdata[rounds->len - 1], trace, 1);
    }
    return rounds;
}

static char *describe_blame(const Launch *before, const Launch *after, double change_ns)
{
    g_autoptr(GPtrArray) baseline = rounds_of(before);
    g_autoptr(GPtrArray) own = rounds_of(after);
    g_autoptr(GPtrArray) causes = records_new(cause_type());
    blame_kernels(baseline, own, &(BlameRule){ 0.02, change_ns, true }, causes);
    GString *text = g_string_new(NULL);
    EACH(const Cause, cause, causes)
        g_string_append_printf(text, "%s %+.0f [%s]; ", cause->name, cause->delta_ns,
                               cause->replaces ? cause->replaces : "");
    return g_string_free(text, false);
}

#define LAUNCHES(...) ((const Launch[]){ __VA_ARGS__, { 0 } })

static void a_kernel_is_followed_through_a_change_of_name(void **state)
{
    assert_text(describe_blame(LAUNCHES({ "_ZN33_GLOBAL__N__08714691_4_k_cu_table4anonEPf", 9000 },
                                        { "_Z4sortILi1EEvv", 9000 }, { "old", 5000 }),
                               LAUNCHES({ "_ZN33_GLOBAL__N__92204647_4_k_cu_table4anonEPf", 9000 },
                                        { "_Z4sortILi2EEvv", 12000 }, { "new", 5000 }),
                               0),
                "void sort<2>() +3000 [void sort<1>()]; ");
    assert_text(describe_blame(LAUNCHES({ "a", 9000 }), LAUNCHES({ "a", 7000 }, { "extra", 4000 }), 0),
                "extra +4000 []; a -2000 []; ");
}

static void namesakes_are_paired_with_their_nearest(void **state)
{
    assert_text(describe_blame(LAUNCHES({ "sort<old, int>()", 9000 }, { "sort<old, float>()", 5000 }),
                               LAUNCHES({ "sort<new, float>()", 6000 }, { "sort<new, int>()", 9000 }), 0),
                "sort<new, float>() +1000 [sort<old, float>()]; ");
    assert_text(
        describe_blame(LAUNCHES({ "f<1>()", 9000 }, { "f<2>()", 5000 }), LAUNCHES({ "f<3>()", 6000 }), 0),
        "f<1>() -9000 []; f<3>() +6000 []; f<2>() -5000 []; ");
}

static void trifles_are_not_blamed(void **state)
{
    assert_text(describe_blame(LAUNCHES({ "a", 1000000 }), LAUNCHES({ "a", 1005000 }), 0), "");
    assert_text(describe_blame(LAUNCHES({ "a", 992 }), LAUNCHES({ "a", 1024 }), 0), "");
    assert_text(describe_blame(LAUNCHES({ "a", 9000 }), LAUNCHES({ "a", 10000 }), 1e6), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(titles_do_not_depend_on_the_path_or_the_release),
        cmocka_unit_test(occupancy_is_bound_by_registers_shared_memory_or_blocks),
        cmocka_unit_test(ptx_is_the_same_under_other_labels_lines_and_folders),
        cmocka_unit_test(fp64_operations_include_conversions),
        cmocka_unit_test(idle_gaps_are_those_within_a_call),
        cmocka_unit_test(a_kernel_is_followed_through_a_change_of_name),
        cmocka_unit_test(namesakes_are_paired_with_their_nearest),
        cmocka_unit_test(trifles_are_not_blamed),
    };
    return cmocka_run_group_tests_name("kernels", tests, NULL, NULL);
}
