#include "tests/unit/unit.h"

#include "schema/spec/cases.h"
#include "schema/submission.h"

#define BASE "name: x\ncheck: y\n"

static Spec *load(const char *text, GError **error)
{
    g_autoptr(Submission) submission = submission_new();
    submission->spec = g_utf8_make_valid(text, -1);
    submission->file = g_strdup("f");
    submission->directory = g_strdup("/d/e");
    return spec_load(submission, error);
}

static void defaults_are_the_documented_ones(void **state)
{
    g_autoptr(Spec) spec = load(BASE, NULL);
    assert_string_equal(spec->device, "cpu");
    assert_int_equal(spec->variants->len, 1);
    assert_near(spec->measure.threshold, 0.02, 0);
    assert_near(spec->gate.max_regression, 1.10, 0);
    assert_int_equal(spec->measure.budget_ns, 600 * SECOND_NS);
    assert_int_equal(spec->timeout_ns, 7200 * SECOND_NS);
    assert_true(spec->measure.min_rounds == 6 && spec->measure.max_rounds == SPEC_MAX_ROUNDS);
}

static void variants_inherit_and_override(void **state)
{
    g_autoptr(Spec) spec =
        load(BASE "vars: {r: 1.10}\nsource: ..\nbuild: make ${r}\nenv: &e {A: 1, B: 2}\nbaseline: b\n"
                  "variants:\n  a: {ref: \"${r}\", env: {<<: *e, B: 3}}\n  b: {path: tree, build: other}\n"
                  "gate: {max_regression: 5%}\nmeasure: {rounds: {max: 3}}",
             NULL);
    const Variant *a = spec->variants->pdata[0], *b = spec->variants->pdata[1];
    assert_string_equal(a->ref, "1.10");
    assert_string_equal(a->source, "/d");
    assert_string_equal(a->build, "make ${r}");
    assert_text(json_to_line(a->env), "{\"A\":\"1\",\"B\":\"3\"}");
    assert_string_equal(b->path, "/d/e/tree");
    assert_string_equal(b->build, "other");
    assert_true(spec->baseline == 1 && spec->reference == 1);
    assert_near(spec->gate.max_regression, 1.05, 1e-12);
    assert_true(spec->measure.min_rounds == 3 && spec->measure.max_rounds == 3);
}

static void each_makes_a_variant_of_every_name(void **state)
{
    g_autoptr(Spec) spec =
        load(BASE "vars: {tags: 'v1, v2', none: ''}\nbaseline: v2\nvariants:\n  plain: {}\n"
                  "  tags: {each: ['${tags}', main], source: .., ref: 'origin/${MATRIX_VARIANT}'}\n"
                  "  absent: {each: '${none}'}",
             NULL);
    g_autofree const char **names = list_names(spec->variants);
    assert_text(g_strjoinv(" ", (char **)names), "plain v1 v2 main");
    assert_string_equal(((const Variant *)spec->variants->pdata[3])->ref, "origin/main");
    assert_int_equal(spec->baseline, 2);
}

static void a_harness_keeps_its_commands_and_expands_its_filters(void **state)
{
    g_autoptr(Spec) plain = load(BASE "workload: {harness: 'run ${x}'}", NULL);
    assert_true(spec_is_harness(plain));
    assert_string_equal(plain->measure.figure, "time_ns");
    assert_null(plain->measure.better);

    g_autoptr(Spec) listed =
        load(BASE "vars: {f: ^a}\nmeasure: {metric: flops, better: higher}\n"
                  "workload: {harness: {list: l, build: 'b ${f}', run: r, targets: ['${f}$', z]}}",
             NULL);
    g_autoptr(json_t) description = spec_describe(listed);
    const json_t *variant = json_array_get(json_object_get(description, "variants"), 0);
    assert_text(
        json_to_line(json_object_get(variant, "workload")),
        "{\"harness\":{\"list\":\"l\",\"build\":\"b ${f}\",\"run\":\"r\",\"targets\":[\"^a$\",\"z\"]}}");
    assert_string_equal(json_get_text(json_object_get(description, "measure"), "metric"), "flops");
    assert_string_equal(json_get_text(json_object_get(description, "measure"), "better"), "higher");
}

static void the_profile_has_three_scopes(void **state)
{
    static const struct {
        const char *text;
        ProfileScope scope;
    } table[] = {
        { BASE, PROFILE_CHANGED },
        { BASE "measure: {profile: changed}", PROFILE_CHANGED },
        { BASE "measure: {profile: true}", PROFILE_CHANGED },
        { BASE "measure: {profile: all}", PROFILE_ALL },
        { BASE "measure: {profile: false}", PROFILE_NONE },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        g_autoptr(Spec) spec = load(table[i].text, NULL);
        assert_int_equal(spec->measure.profile, table[i].scope);
    }
}

static void a_limit_on_a_ratio_may_be_a_percentage(void **state)
{
    g_autoptr(Spec) spec = load(BASE "gate: {max_ratio: {first_call_ns: 1.5, peak_rss_bytes: 25%}}", NULL);
    assert_text(json_to_line(spec->gate.max_ratio), "{\"first_call_ns\":1.5,\"peak_rss_bytes\":1.25}");
}

static void limits_on_kernels_need_neither_a_trace_nor_a_workload(void **state)
{
    g_autoptr(Spec) spec =
        load("name: x\nbuild: b\nvariants: {a: {}, b: {}}\ngate: {max_increase: {registers: 8}}", NULL);
    assert_false(spec->measure.trace);
    assert_int_equal(json_object_size(spec->gate.max_increase), 0);

    g_autoptr(Spec) both = load(BASE "gate: {max_increase: {fp64_ops: 0, sync_calls: 1}}", NULL);
    g_autoptr(json_t) settings = spec_settings(both);
    assert_true(both->measure.trace);
    assert_text(json_to_line(json_object_get(json_object_get(settings, "gate"), "max_increase")),
                "{\"sync_calls\":1.0,\"fp64_ops\":0.0}");
}

static void tolerances_may_differ_by_type(void **state)
{
    g_autoptr(Spec) spec =
        load(BASE "parity: {rtol: {default: 1e-9, float8: 25%, float16: 0}, atol: 0.5}", NULL);
    assert_near(tolerance_of(&spec->parity.rtol, "float8_e4m3fn"), 0.25, 0);
    assert_near(tolerance_of(&spec->parity.rtol, "float16"), 0, 0);
    assert_near(tolerance_of(&spec->parity.rtol, "bfloat16"), 1e-9, 0);
    assert_near(tolerance_of(&spec->parity.rtol, "qint8"), 1e-9, 0);
    assert_near(tolerance_of(&spec->parity.atol, "float16"), 0.5, 0);
    g_autoptr(json_t) settings = spec_settings(spec);
    const json_t *parity = json_object_get(settings, "parity");
    assert_near(json_get_number(parity, "rtol"), 1e-9, 0);
    assert_text(json_to_line(json_object_get(parity, "rtol_by_type")), "{\"float8\":0.25,\"float16\":0.0}");
    assert_null(json_object_get(parity, "atol_by_type"));
}

static void errors_name_the_place_and_the_remedy(void **state)
{
    static const char *const table[][2] = {
        { "", "f:1: the spec is empty*" },
        { "check: y", "f:1: \"name\" is required*" },
        { "name: x", "f:1: \"workload\" or \"check\" is required*" },
        { "name: 12\ncheck: y", "f:1: name: *not digits alone*" },
        { "- a", "f:1: expected a map*" },
        { BASE "name: z", "f:3: \"name\" is given twice (first on line 1)" },
        { BASE "---\nname: z", "f:4: a second document*" },
        { BASE "env:\n\tA: b", "f:4: *not tabs)" },
        { BASE "variants: {a: {ref: ${r}}}", "f:3: *put quotes round \"${name}\")" },
        { BASE "cases: [*a*]", "f:3: *starts with *" },
        { BASE "variants:\n  a:\n    rfe: x", "f:5: variants.a: unknown key \"rfe\": did you mean \"ref\"?" },
        { BASE "variants: {a: {ref: x}}", "f:3: variants.a.ref: a ref needs \"source\"*" },
        { BASE "variants: {a: {ref: x, path: y}}", "f:3: variants.a.path: *not both" },
        { BASE "variants: [a, b]", "f:3: variants: expected a map*found a list" },
        { BASE "variants: {old: {}}\nbaseline: odl",
          "f:4: baseline: unknown variant \"odl\": did you mean \"old\"?" },
        { BASE "vars: {base: 1}\nsource: ${bsae}",
          "f:4: source: unknown variable \"bsae\": did you mean \"base\"?" },
        { BASE "vars: {base: }", "f:3: vars: \"base\" has no default: pass --set base=VALUE" },
        { BASE "env: {MATRIX_BUILD: x}", "f:3: env: *built in*" },
        { BASE "files: [../secret]", "f:3: files: \"../secret\" is not beside the spec*" },
        { BASE "axes: {n: []}", "f:3: axes.n: has no values*" },
        { BASE "axes: {n: [1, 1]}", "f:3: axes.n: \"1\" is listed twice*" },
        { BASE "axes: {a: &t [0,1,2,3,4,5,6,7,8,9], b: *t, c: *t, d: *t, e: *t, f: *t}",
          "f:3: axes: *1000000 cases*" },
        { BASE "workload: {native: a, python: b}", "f:3: workload: give exactly one*" },
        { BASE "workload: {command: a}\ncases: [comand]", "f:4: cases: *did you mean \"command\"?" },
        { BASE "workload: {harness: {list: a}}", "f:3: workload.harness: needs \"run\"*" },
        { BASE "workload: {harness: [a]}", "f:3: workload.harness: expected a map*" },
        { BASE "workload: {harness: {run: a, build: b}}", "f:3: workload.harness.build: needs \"list\"*" },
        { BASE "workload: {harness: {run: a, targets: b}}",
          "f:3: workload.harness.targets: needs \"list\"*" },
        { BASE "workload: {harness: {run: a, lsit: b}}", "f:3: workload.harness: *did you mean \"list\"?" },
        { BASE "workload:\n harness:\n  {run: a, list: b, targets: [c,\n   '(d']}",
          "f:6: workload.harness.targets: expected a regular expression*(d*" },
        { BASE "workload: {harness: a}\nvariants: {a: {}, b: {workload: {command: c}}}",
          "f:4: variants.b: *only one is a harness*" },
        { BASE "workload: {harness: a}\nvariants: {a: {}, b: {workload: {harness: {list: c, run: d}}}}",
          "f:4: variants.b: *only one lists targets*" },
        { BASE "workload: {harness: a}\nmeasure: {flush_l2: true}", "f:4: measure.flush_l2: *a harness" },
        { BASE "workload: {command: a}\nmeasure: {stream: default}", "f:4: measure.stream: *a command*" },
        { BASE "workload: {command: a}\nmeasure: {block: 1s}", "f:4: measure.block: *a command*" },
        { BASE "workload: {native: a}\nmeasure: {metric: device_ns}",
          "f:4: measure.metric: device_ns needs*" },
        { BASE "workload: {native: a}\ndevice: gpu\nmeasure: {metric: device_ns, trace: false}",
          "f:5: measure.trace: must be on for device_ns*" },
        { BASE "workload: {native: a}\ndevice: gpu\nmeasure: {metric: event_ns, trace: false}",
          "f:5: measure.trace: must be on for event_ns*" },
        { BASE "workload: {harness: a}\nmeasure: {better: more}", "f:4: measure.better: unknown value*" },
        { BASE "workload: {command: a}\nmeasure: {better: higher}",
          "f:4: measure.better: applies to a harness*" },
        { BASE "workload: {command: a}\nmeasure: {metric: time_ns}", "f:4: measure.metric: unknown value*" },
        { BASE "variants: {a: {}, b: {each: a}}", "f:3: variants*: the variant \"a\" is given twice" },
        { BASE "variants: {a: {each: ''}}", "f:3: variants: every \"each\" is empty*" },
        { "name: x\nvariants: {a: {workload: {command: c}}, b: {each: d}}",
          "f:2: variants.b: has no workload*" },
        { BASE "report: {metrics: [peak_rss]}", "f:3: report.metrics: *did you mean \"peak_rss_bytes\"?" },
        { BASE "report: {metrics: cpu_ns, columns: n}", "f:3: report.metrics: *not both" },
        { BASE "timeout: soon", "f:3: timeout: expected a duration*" },
        { BASE "measure: {threshold: 2}", "f:3: measure.threshold: *as in 2%" },
        { BASE "measure: {rounds: {min: 9, max: 7}}", "f:3: measure.rounds: min is greater*" },
        { BASE "gate: {max_regression: 0.1}", "f:3: gate.max_regression: *write 1.10*" },
        { BASE "measure: {profile: some}", "f:3: measure.profile: unknown value*" },
        { BASE "gate: {max_ratio: {cpu_ns: 0.5}}", "f:3: gate.max_ratio.cpu_ns: is a ratio of at least 1*" },
        { BASE "gate: {max_ratio: {cpu_ns: 150%}}", "f:3: gate.max_ratio.cpu_ns: *could mean two things*" },
        { BASE "gate: {max_ratio: {first_call: 2}}",
          "f:3: gate.max_ratio: *did you mean \"first_call_ns\"?" },
        { BASE "gate: {max_increase: {register: 0}}",
          "f:3: gate.max_increase: *did you mean \"registers\"?" },
        { BASE "gate: {max_increase: {registers: 5%}}",
          "f:3: gate.max_increase.registers: *for each kernel*" },
        { "name: x\nbuild: b", "f:1: \"workload\" or \"check\" is required*" },
        { BASE "parity: {rtol: nan}", "f:3: parity.rtol: expected a number*" },
        { BASE "parity: {rtol: {flaot32: 1}}", "f:3: parity.rtol: *did you mean \"float32\"?" },
        { BASE "parity: {atol: {float16: -1}}", "f:3: parity.atol.float16: must be at least 0*" },
        { BASE "priority: 1.5", "f:3: priority: expected a whole number*" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(load(table[i][0], &error));
        assert_int_equal(error->code, ERROR_INPUT);
        if (!g_pattern_match_simple(table[i][1], error->message))
            fail_msg("got \"%s\", expected \"%s\"", error->message, table[i][1]);
    }
}

static void nesting_and_aliases_are_bounded(void **state)
{
    g_autoptr(GString) bomb = g_string_new("a0: &a0 [x, x]\n");
    for (int i = 1; i < 60; i++)
        g_string_append_printf(bomb, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    g_autofree char *deep = g_strnfill(5000, '[');
    g_autoptr(GError) too_large = NULL;
    g_autoptr(GError) too_deep = NULL;
    assert_null(load(bomb->str, &too_large));
    assert_non_null(strstr(too_large->message, "aliases expand"));
    assert_null(load(deep, &too_deep));
    assert_non_null(strstr(too_deep->message, "levels deep"));
}

static void a_damaged_spec_loads_or_gets_a_message(void **state)
{
    const char *sound =
        "name: n\nvars: {a: 1}\nsource: .\nvariants:\n  x: &v {ref: \"${a}\", env: {B: c}}\n  y: *v\n"
        "workload: {command: c}\naxes: {p: [1, 2]}\ncases: ['c*']\nmeasure: {rounds: {min: 2}, budget: 1m}\n";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int loaded = 0;
    for (int trial = 0; trial < 5000; trial++) {
        g_autofree char *text = g_strdup(sound);
        for (int edits = g_rand_int_range(random, 1, 4); edits > 0; edits--)
            text[g_rand_int_range(random, 0, (int)strlen(sound))] =
                "{}[]:,&*$\"' \n~-0x"[g_rand_int_range(random, 0, 17)];
        g_autoptr(GError) error = NULL;
        g_autoptr(Spec) spec = load(text, &error);
        g_autoptr(json_t) description = spec ? spec_describe(spec) : NULL;
        assert_true(spec ? description && !error : g_str_has_prefix(error->message, "f:"));
        loaded += spec != NULL;
    }
    assert_in_range(loaded, 50, 4000);
}

static void cases_follow_the_axes_in_order(void **state)
{
    g_autoptr(Spec) spec = load(BASE "axes: {rows: [32, 4096], dtype: [b, a]}\ncases: ['*a]']", NULL);
    g_autoptr(GPtrArray) cases = cases_new();
    cases_expand(cases, "g", spec->axes);
    assert_true(cases_select(cases, spec->cases, NULL));
    assert_int_equal(cases->len, 2);
    assert_string_equal(((Case *)cases->pdata[0])->name, "g[rows=32,dtype=a]");
    assert_string_equal(((Case *)cases->pdata[1])->name, "g[rows=4096,dtype=a]");
}

int main(void)
{
    const struct CMUnitTest spec[] = {
        cmocka_unit_test(defaults_are_the_documented_ones),
        cmocka_unit_test(variants_inherit_and_override),
        cmocka_unit_test(each_makes_a_variant_of_every_name),
        cmocka_unit_test(a_harness_keeps_its_commands_and_expands_its_filters),
        cmocka_unit_test(the_profile_has_three_scopes),
        cmocka_unit_test(a_limit_on_a_ratio_may_be_a_percentage),
        cmocka_unit_test(limits_on_kernels_need_neither_a_trace_nor_a_workload),
        cmocka_unit_test(tolerances_may_differ_by_type),
        cmocka_unit_test(errors_name_the_place_and_the_remedy),
        cmocka_unit_test(nesting_and_aliases_are_bounded),
        cmocka_unit_test(a_damaged_spec_loads_or_gets_a_message),
        cmocka_unit_test(cases_follow_the_axes_in_order),
    };
    return cmocka_run_group_tests(spec, NULL, NULL);
}
