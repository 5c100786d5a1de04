/* The profile pass without its processes: choosing causes among made-up stacks, and what it parses. */
#include "daemon/runner/passes/profile/blame.h"
#include "daemon/runner/passes/profile/entries.h"
#include "daemon/runner/passes/profile/loners.h"
#include "daemon/runner/passes/profile/renames.h"
#include "daemon/runner/passes/profile/source.h"
#include "daemon/runner/passes/profile/subject.h"
#include "daemon/runner/passes/profile/symbols.h"
#include "daemon/worker/sampler/log.h"
#include "schema/util/lists.h"
#include "tests/unit/unit.h"

enum { ROUNDS = 12, SAMPLES_A_ROUND = 900 };

/* Its names have spaces between them. One that starts with _ is of the runtime, and _spin keeps no one
 * waiting. */
typedef struct {
    const char *stack;
    double ns[PAIR];
} Path;

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

static Function *find_function(Contrast *contrast, const char *name, const Path *path)
{
    const Site *site = site_intern((Site){ .name = name });
    Function *function = NULL;
    EACH(Function, known, contrast->functions)
        if (function_site(known) == site)
            function = known;
    function = function ? function : contrast_add_function(contrast);
    function->rank = *name == '_' ? RANK_RUNTIME : RANK_OWN;
    for (int variant = 0; variant < PAIR; variant++)
        if (path->ns[variant] > 0)
            function->site[variant] = site;
    return function;
}

/* Each round has the noise of counting samples, and 3% from its processes. */
static void add_stack(Contrast *contrast, const Path *path, int variant, GRand *random)
{
    Stack *stack = contrast_add_stack(contrast);
    g_auto(GStrv) names = g_strsplit(path->stack, " ", -1);
    for (char **name = names; *name; name++)
        g_ptr_array_add(stack->functions, find_function(contrast, *name, path));
    for (int round = 0; round < ROUNDS; round++) {
        double ns = path->ns[variant] * (1 + 0.03 * normal(random));
        ns += sqrt(ns * contrast->sampling.grain_ns * ROUNDS) * normal(random);
        stack->shift.ns[variant] += ns / ROUNDS;
        stack->shift.delta_ns[round] = variant == AFTER ? ns : -ns;
    }
}

/* The paths end with an empty one. */
static Contrast *simulate(const Path *paths, GRand *random)
{
    Sampling sampling = { .rounds = ROUNDS };
    for (const Path *path = paths; path->stack; path++)
        for (int variant = 0; variant < PAIR; variant++)
            sampling.total_ns[variant] += path->ns[variant];
    sampling.grain_ns = sampling.total_ns[BEFORE] / SAMPLES_A_ROUND / ROUNDS;
    Contrast *contrast = contrast_new(&sampling);
    for (const Path *path = paths; path->stack; path++)
        for (int variant = 0; variant < PAIR; variant++)
            if (path->ns[variant] > 0)
                add_stack(contrast, path, variant, random);
    renames_resolve(contrast);
    loners_discount(contrast);
    return contrast;
}

static GArray *blame(const Contrast *contrast)
{
    const double *total_ns = contrast->sampling.total_ns;
    double change_ns = 0;
    EACH(const Stack, stack, contrast->stacks)
        if (!streq(function_site(stack->functions->pdata[stack->functions->len - 1])->name, "_spin"))
            change_ns += shift_ns(&stack->shift);
    return blame_find(contrast,
                      (BlameRule){ 0.003, fmax(total_ns[BEFORE] / 100, fabs(change_ns) / 10), change_ns });
}

/* Each cause as "NAME[=WAS][>WITHIN] DELTA", to the nearest ten. */
static char *explain(const Path *paths)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Contrast) contrast = simulate(paths, random);
    g_autoptr(GArray) blames = blame(contrast);
    g_autoptr(GPtrArray) texts = texts_new();
    for (guint i = 0; i < blames->len; i++) {
        const Blame *found = &g_array_index(blames, Blame, i);
        const Site *site = function_site(found->function), *was = found->function->site[BEFORE];
        g_assert(site);
        bool is_renamed = was && was != site;
        texts_printf(texts, "%s%s%s%s%s %+.0f", site->name, is_renamed ? "=" : "",
                     is_renamed ? was->name : "", found->within ? ">" : "",
                     found->within ? function_site(found->within)->name : "",
                     10 * round(shift_ns(&found->shift) / 10));
    }
    return texts_join(texts, ", ");
}

#define EXPLAIN(...) explain((const Path[]){ __VA_ARGS__, { 0 } })

static void the_deepest_function_that_explains_is_named(void **state)
{
    assert_text(EXPLAIN({ "main a b c", { 10, 30 } }, { "main a b", { 10, 10 } }, { "main d", { 50, 50 } }),
                "c +20");
    assert_text(EXPLAIN({ "main a b c", { 10, 10 } }, { "main a b", { 10, 30 } }, { "main d", { 50, 50 } }),
                "b +20");
    assert_text(EXPLAIN({ "main a", { 40, 10 } }, { "main d", { 50, 50 } }), "a -30");
    assert_text(EXPLAIN({ "main p a", { 10, 40 } }, { "main p b", { 10, 30 } }, { "main d", { 50, 50 } }),
                "a +30, b +20");
    assert_text(EXPLAIN({ "main a f", { 5, 15 } }, { "main b f", { 5, 15 } }, { "main d", { 50, 50 } }),
                "f +20");
    assert_text(EXPLAIN({ "main f g f", { 10, 30 } }, { "main d", { 50, 50 } }), "g +20");
    assert_text(EXPLAIN({ "main a", { 40, 40 } }, { "main d", { 50, 50 } }), "");
}

static void a_caller_is_named_for_callees_that_grew_together(void **state)
{
    assert_text(EXPLAIN({ "main p a", { 10, 20 } }, { "main p b", { 10, 20 } }, { "main p c", { 10, 20 } },
                        { "main p d", { 10, 20 } }, { "main e", { 50, 50 } }),
                "p +40");
    assert_text(EXPLAIN({ "main new a", { 0, 7 } }, { "main new", { 0, 13 } }, { "main a", { 50, 50 } }),
                "new +20");
}

static void the_runtime_is_charged_to_its_caller(void **state)
{
    assert_text(EXPLAIN({ "_start main a _memset _inner", { 10, 30 } }, { "_start main d", { 50, 50 } }),
                "a>_memset +20");
    assert_text(EXPLAIN({ "main a _qsort less", { 10, 30 } }, { "main d", { 50, 50 } }), "less +20");
    assert_text(EXPLAIN({ "_thread _pool", { 10, 30 } }, { "main d", { 50, 50 } }), "_pool +20");
}

static void idle_threads_that_spin_are_not_blamed(void **state)
{
    assert_text(EXPLAIN({ "main serial", { 50, 70 } }, { "_thread _spin", { 150, 210 } }), "serial +20");
    assert_text(EXPLAIN({ "main serial", { 50, 80 } }, { "_thread _work", { 10, 30 } }),
                "serial +30, _work +20");
}

static void time_that_only_moved_is_not_blamed(void **state)
{
    /* Renamed: with no change, with one, and a caller with its callee. */
    assert_text(EXPLAIN({ "main old", { 30, 0 } }, { "main new", { 0, 30 } }, { "main d", { 20, 40 } }),
                "d +20");
    assert_text(EXPLAIN({ "main old", { 20, 0 } }, { "main new", { 0, 40 } }, { "main d", { 50, 50 } }),
                "new=old +20");
    assert_text(EXPLAIN({ "main p a", { 20, 0 } }, { "main q b", { 0, 40 } }, { "main d", { 50, 50 } }),
                "b=a +20");
    assert_text(EXPLAIN({ "main sort", { 20, 0 } }, { "main scan", { 30, 0 } }, { "main v2_sort", { 0, 40 } },
                        { "main v2_scan", { 0, 30 } }),
                "v2_sort=sort +20");
    /* Inlined on the baseline. */
    assert_text(EXPLAIN({ "main p", { 35, 5 } }, { "main p a", { 0, 30 } }, { "main d", { 20, 40 } }),
                "d +20");
    assert_text(EXPLAIN({ "main p", { 25, 5 } }, { "main p a", { 0, 40 } }, { "main d", { 50, 50 } }),
                "p +20");
    /* New wrappers are blamed for what they add. */
    assert_text(EXPLAIN({ "main a", { 40, 0 } }, { "main w a", { 0, 40 } }, { "main w", { 0, 20 } }),
                "w +20");
    assert_text(EXPLAIN({ "main a", { 40, 0 } }, { "main v w a", { 0, 40 } }, { "main v w", { 0, 20 } }),
                "w +20");
    assert_text(EXPLAIN({ "main a", { 40, 0 } }, { "main w a", { 0, 60 } }, { "main d", { 20, 20 } }),
                "a +20");
    assert_text(EXPLAIN({ "main f", { 60, 0 } }, { "main w f", { 0, 60 } }, { "main w f a", { 0, 20 } },
                        { "main w f b", { 0, 30 } }, { "main w", { 0, 20 } }),
                "b +30, a +20, w +20");
    /* A wrapper is gone, and an unrelated function is new. */
    assert_text(EXPLAIN({ "main wrap a", { 30, 0 } }, { "main a", { 0, 30 } }, { "main new", { 0, 20 } }),
                "new +20");
}

static Contrast *simulate_twenty(int planted, GRand *random)
{
    Path paths[21] = { 0 };
    for (int i = 0; i < 20; i++) {
        g_autofree char *stack = g_strdup_printf("main part%d", i);
        paths[i] = (Path){ g_intern_string(stack), { 5, i == planted ? 8 : 5 } };
    }
    return simulate(paths, random);
}

static void the_error_rates_hold(void **state)
{
    enum { TRIALS = 600 };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    int named = 0, held = 0, wrongly = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(Contrast) identical = simulate_twenty(-1, random);
        g_autoptr(Contrast) planted = simulate_twenty(7, random);
        g_autoptr(GArray) none = blame(identical);
        g_autoptr(GArray) one = blame(planted);
        wrongly += none->len > 0;
        const Blame *first = one->len ? &g_array_index(one, Blame, 0) : NULL;
        if (!first || !streq(function_site(first->function)->name, "part7"))
            continue;
        named++;
        held += fabs(shift_ns(&first->shift) - 3) <=
                shift_interval_ns(&first->shift, &planted->sampling, shift_bar(&planted->sampling, 0.05));
    }
    assert_in_range(wrongly, 0, TRIALS / 100);
    assert_in_range(named, TRIALS * 95 / 100, TRIALS);
    assert_in_range(held, named * 95 / 100, named);
}

static void a_name_is_the_same_in_every_build(void **state)
{
    static const char *const pairs[][2] = {
        { "decode.isra.0", "decode" },
        { "decode.constprop.0.isra.0.cold", "decode" },
        { "memcpy@@GLIBC_2.14", "memcpy" },
        { "_ZN3lib4scanEPKfi.part.0", "lib::scan(float const*, int)" },
        { "_ZN3lib4scan17h0123456789abcdefE.llvm.42", "lib::scan" },
        { "__pyx_pw_6pandas_5_libs_3lib_123is_list_like", "__pyx_pw_pandas__libs_lib_is_list_like" },
        { "_Znonsense", "_Znonsense" },
        { "", "" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        assert_text(symbols_plain_name(pairs[i][0]), pairs[i][1]);
}

static const char c_source[] =
    "int a(void)\n{\n    if (x) { f('}', \"}\", 1'000); } // }\n    /* } */ g();\n}\nint b(void);\n"
    "A::A() : x{ 1 }, y{ 2 } { h(); }\nint c;\n";
static const char python_source[] =
    "class A:\n    @cache(\n1)\n    def a(self,\n x):\n        s = '''\nno'''\n\n# (\n"
    "        return s  # done\n\n    def b(self): pass\n";

static void a_definition_ends_where_its_language_says(void **state)
{
    assert_text(source_definition(c_source, 1, false),
                "int a(void)\n{\n    if (x) { f('}', \"}\", 1'000); } // }\n    /* } */ g();\n}");
    assert_text(source_definition(c_source, 7, false), "A::A() : x{ 1 }, y{ 2 } { h(); }");
    assert_null(source_definition(c_source, 6, false));
    assert_null(source_definition(c_source, 99, false));
    assert_text(source_definition(python_source, 2, true),
                "    @cache(\n1)\n    def a(self,\n x):\n        s = '''\nno'''\n\n# (\n        return s");
    assert_text(source_definition(python_source, 12, true), "    def b(self): pass");
    assert_text(source_definition("def a():\r\n    x()\r\n\r\n    y()\r\ndef b():\r\n", 1, true),
                "def a():\r\n    x()\r\n\r\n    y()");
}

static void add_entry(GByteArray *log, EntryType type, const void *body, size_t size_bytes)
{
    size_t padded_bytes = (size_bytes + 7) / 8 * 8;
    EntryHead head = { (uint32_t)(sizeof head + padded_bytes), type, 42 };
    g_byte_array_append(log, (const guint8 *)&head, sizeof head);
    g_byte_array_append(log, body, (guint)size_bytes);
    g_byte_array_append(log, (const guint8 *)"\0\0\0\0\0\0\0", (guint)(padded_bytes - size_bytes));
}

/* One sample, in code that no file has, under a Python function. */
static GByteArray *make_log(void)
{
    static const char maps[] = "/bin/prog\n1000-2000 r-xp 00000000 00:00 0 \n3000-4000 r-xp 00001000 08:01 7 "
                               "/no/lib;x.so (deleted)\n";
    static const struct {
        uint64_t key, line;
        char texts[16];
    } code = { 5, 9, "f\0/src/m.py" };
    static const struct {
        int64_t weight_ns;
        uint16_t native_frames, python_frames, on_caller, waiting;
        uint64_t frames[3];
    } sample = { 700, 2, 1, 0, 0, { 0x1800, 0x3800, 5 } };
    GByteArray *log = g_byte_array_new();
    add_entry(log, ENTRY_MAPS, maps, sizeof maps);
    add_entry(log, ENTRY_CODE, &code, sizeof code);
    g_byte_array_append(log, (const guint8 *)"\0\0\0\0\0\0\0\0", 8);
    add_entry(log, ENTRY_UNFINISHED, &sample, sizeof sample);
    add_entry(log, ENTRY_SAMPLE, &sample, sizeof sample);
    return log;
}

static char *fold(GHashTable *symbols, const void *log, size_t size_bytes)
{
    g_autoptr(StackSamples) samples = stack_samples_new();
    g_autofree void *exact = g_memdup2(log, size_bytes);
    entries_read(&(EntryReader){ .symbols = symbols, .worker = 1, .samples = samples }, exact, size_bytes);
    return stack_samples_fold(samples);
}

static void a_log_becomes_folded_stacks(void **state)
{
    g_autoptr(GHashTable) symbols = entries_symbols_new();
    g_autoptr(GByteArray) log = make_log();
    assert_text(fold(symbols, log->data, log->len),
                "all;(prog);f (m.py);lib:x.so;(code compiled at run time) 700\n");
}

static void a_round_is_shortened_for_dear_resets(void **state)
{
    CaseResult case_result = { 0 };
    Subject subject = {
        .case_result = &case_result, .blocks = 8, .block_calls = 5000, .warm_up_calls = 2000
    };
    subject_fit(&subject, 1500);
    assert_int_equal(subject.block_calls, 5000);
    assert_int_equal(subject.warm_up_calls, 2000);
    subject_fit(&subject, 1e6);
    assert_int_equal(subject.block_calls, 25);
    assert_int_equal(subject.warm_up_calls, 4);
}

static void mutate(guint8 *bytes, size_t size, GRand *random, const char *alphabet)
{
    for (int left = g_rand_int_range(random, 1, 6); left > 0; left--)
        bytes[g_rand_int_range(random, 0, (int)size)] =
            (guint8)(alphabet ? alphabet[g_rand_int_range(random, 0, (int)strlen(alphabet))]
                              : (char)g_rand_int(random));
}

static void damaged_input_is_survived(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GHashTable) symbols = entries_symbols_new();
    for (int trial = 0; trial < 3000; trial++) {
        g_autoptr(GByteArray) log = make_log();
        mutate(log->data, log->len, random, NULL);
        g_autofree char *folded = fold(symbols, log->data, log->len - (trial % 4 ? 0 : trial % log->len));
        assert_true(g_utf8_validate(folded, -1, NULL));

        const char *source = trial % 2 ? python_source : c_source;
        g_autofree char *text = g_strndup(source, (size_t)g_rand_int_range(random, 1, (int)strlen(source)));
        mutate((guint8 *)text, strlen(text), random, "\"'\\\n{}()#/*@ ;");
        g_autofree char *definition = source_definition(text, trial % 5, trial % 2);
        assert_true(!definition || strstr(text, definition));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_deepest_function_that_explains_is_named),
        cmocka_unit_test(a_caller_is_named_for_callees_that_grew_together),
        cmocka_unit_test(the_runtime_is_charged_to_its_caller),
        cmocka_unit_test(idle_threads_that_spin_are_not_blamed),
        cmocka_unit_test(time_that_only_moved_is_not_blamed),
        cmocka_unit_test(the_error_rates_hold),
        cmocka_unit_test(a_name_is_the_same_in_every_build),
        cmocka_unit_test(a_definition_ends_where_its_language_says),
        cmocka_unit_test(a_log_becomes_folded_stacks),
        cmocka_unit_test(a_round_is_shortened_for_dear_resets),
        cmocka_unit_test(damaged_input_is_survived),
    };
    return cmocka_run_group_tests_name("causes", tests, NULL, NULL);
}
