#include "tests/unit/unit.h"

#include "daemon/stats/gate.h"
#include "daemon/stats/verdict.h"

static const Spec usual = { .gate.max_regression = 1.1 };

static void assert_reasons(const GateTally *tally, Gate gate, const char *wanted)
{
    g_autoptr(GPtrArray) reasons = texts_new();
    assert_int_equal(gate_of_tally(tally, &usual, reasons), gate);
    g_autofree char *joined = texts_join(reasons, "\",\"");
    assert_text(reasons->len ? g_strconcat("[\"", joined, "\"]", NULL) : g_strdup("[]"), wanted);
}

static void every_pair_of_parities_has_its_gate(void **state)
{
    /* A line for each parity of the baseline, and a letter for each of the candidate's, in the enum's order.
     */
    static const char *const gates[] = {
        [PARITY_MISSING] = "ppffpp", [PARITY_PASSED] = "ipffpi",    [PARITY_FAILED] = "ipifpi",
        [PARITY_ERROR] = "iifiii",   [PARITY_UNCHECKED] = "ipffpi", [PARITY_SKIPPED] = "ppffpp",
    };
    for (Parity baseline = 0; baseline <= PARITY_SKIPPED; baseline++) {
        for (Parity parity = 0; parity <= PARITY_SKIPPED; parity++) {
            GateRow row = { .parity = parity, .baseline_parity = baseline };
            assert_int_equal(gate_names[gate_of_row(&usual, &row)][0], gates[baseline][parity]);
            row.accepted = true;
            assert_int_equal(gate_of_row(&usual, &row), GATE_PASS);
        }
    }
}

static void options_move_only_their_own_rows(void **state)
{
    const Spec specs[] = {
        usual, { .gate.unsure_passes = true }, { .gate.require_complete = true }, { .gate.lost_passes = true }
    };
    const struct {
        GateRow row;
        const char *gates; /* under each spec */
    } rows[] = {
        { { PARITY_PASSED, PARITY_PASSED, .speed = GATE_INCOMPLETE }, "ipii" },
        { { PARITY_PASSED, PARITY_PASSED, .speed = GATE_FAIL }, "ffff" },
        { { PARITY_PASSED, PARITY_PASSED, .counters = GATE_INCOMPLETE }, "iiii" },
        { { PARITY_PASSED, PARITY_PASSED, .counters = GATE_FAIL }, "ffff" },
        { { PARITY_PASSED, PARITY_PASSED, .reference_parity = PARITY_ERROR }, "iiii" },
        { { PARITY_FAILED, PARITY_FAILED, .answer = ANSWER_OTHER }, "ffff" },
        { { PARITY_FAILED, PARITY_FAILED, .answer = ANSWER_SAME }, "pppp" },
        { { PARITY_SKIPPED, PARITY_PASSED, .timed = false }, "iiip" },
        { { PARITY_SKIPPED, PARITY_SKIPPED, .timed = false }, "ppip" },
        { { PARITY_PASSED, PARITY_MISSING, .timed = false }, "ppip" },
        { { PARITY_PASSED, PARITY_MISSING, .alone = true }, "pppp" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        for (size_t at = 0; at < G_N_ELEMENTS(specs); at++)
            assert_int_equal(gate_names[gate_of_row(&specs[at], &rows[i].row)][0], rows[i].gates[at]);
}

static void a_slowdown_in_some_processes_keeps_the_gate_open(void **state)
{
    const VerdictRule rule = { 0.02, 1.1, 6, 96, 1 };
    double log_ratios[24] = { [3] = log(50) };
    assert_int_equal(verdict_estimate(&rule, log_ratios, 24, 0.001, true).gate, GATE_PASS);

    log_ratios[3] = log_ratios[9] = log_ratios[15] = log_ratios[21] = log(5);
    Estimate estimate = verdict_estimate(&rule, log_ratios, 24, 0.001, true);
    assert_true(estimate.high < 1.01);
    assert_int_equal(estimate.gate, GATE_INCOMPLETE);
    g_autofree char *advice = verdict_advise(&rule, &estimate);
    assert_true(g_str_has_prefix(advice, "some rounds"));

    log_ratios[4] = log_ratios[10] = log_ratios[16] = -log(5);
    assert_int_equal(verdict_estimate(&rule, log_ratios, 24, 0.001, true).gate, GATE_PASS);
}

static void a_pass_says_what_it_does_not_vouch_for(void **state)
{
    GateTally tally = { 0 };
    gate_add_row(&tally, &usual, &(GateRow){ PARITY_UNCHECKED, PARITY_UNCHECKED, .timed = false });
    assert_reasons(&tally, GATE_INCOMPLETE, "[\"nothing was checked or timed\"]");

    tally = (GateTally){ 0 };
    gate_add_row(&tally, &usual, &(GateRow){ PARITY_PASSED, PARITY_PASSED, .accepted = true });
    assert_reasons(&tally, GATE_PASS, "[]");
    gate_add_row(&tally, &usual, &(GateRow){ PARITY_UNCHECKED, PARITY_UNCHECKED, .timed = true });
    assert_reasons(&tally, GATE_PASS,
                   "[\"1 case had unchecked results, so the gate judged speed alone there\"]");

    tally = (GateTally){ 0 };
    gate_add_row(&tally, &usual,
                 &(GateRow){ PARITY_PASSED, PARITY_PASSED, .unconfirmed = true, .speed = GATE_INCOMPLETE });
    assert_reasons(&tally, GATE_INCOMPLETE,
                   "[\"1 case gained only when a call was repeated, or left unread\"]");

    tally = (GateTally){ 0 };
    gate_add_row(&tally, &usual, &(GateRow){ PARITY_MISSING, PARITY_PASSED, .accepted = true });
    assert_reasons(&tally, GATE_PASS, "[\"1 accepted case would not have passed\"]");
    gate_add_check(&tally, false, false);
    assert_reasons(&tally, GATE_FAIL,
                   "[\"1 variant failed the check\",\"1 accepted case would not have passed\"]");
}

static void a_shard_stored_with_fewer_causes_keeps_its_meaning(void **state)
{
    GateTally tally = { 0 }, other = { 0 };
    g_autoptr(json_t) stored = json_loads("{\"causes\": [0,0,0,0,0,0,0,0,0,0,2], \"evidence\": 1}", 0, NULL);
    gate_add_row(&other, &usual, &(GateRow){ PARITY_SKIPPED, PARITY_PASSED, .timed = false });
    g_autoptr(GateShare) earlier = gate_share_from_json(stored, NULL);
    g_autoptr(GateShare) share = gate_share_of(&other);
    gate_add_shard(&tally, earlier);
    gate_add_shard(&tally, share);
    assert_reasons(&tally, GATE_INCOMPLETE,
                   "[\"2 cases could not be checked, since the reference differs from itself\","
                   "\"1 case ran on the baseline, but not on the candidate\"]");
}

static void shards_share_their_cases_own_limits(void **state)
{
    g_autoptr(GPtrArray) entries = records_new(case_limits_type());
    for (char **glob = (char *[]){ "a*", "b*", "c*", NULL }; *glob; glob++)
        g_ptr_array_add(entries, case_limits_copy(&(CaseLimits){ .glob = *glob, .max_regression = 2 }));
    const Spec spec = { .gate = { .max_regression = 1.1, .cases = entries } };
    GateTally whole = { 0 };
    for (int shard = 0; shard < 2; shard++) {
        GateTally tally = { 0 };
        case_limits_free(
            limits_of_case(entries, (CaseNames){ shard ? "a1" : "c1", NULL, NULL }, tally.matched));
        gate_add_row(&tally, &spec,
                     &(GateRow){ PARITY_PASSED, PARITY_PASSED, .speed = GATE_FAIL, .own_limit = 2 + shard });
        g_autoptr(GateShare) share = gate_share_of(&tally);
        g_autoptr(json_t) stored = gate_share_to_json(share);
        g_autoptr(GateShare) read = gate_share_from_json(stored, NULL);
        gate_add_shard(&whole, read);
    }
    g_autoptr(GPtrArray) reasons = texts_new();
    assert_int_equal(gate_of_tally(&whole, &spec, reasons), GATE_FAIL);
    assert_text(
        texts_join(reasons, "; "),
        "2 cases slowed past the limit of 2× to 3× in gate.cases; no case matches \"b*\" in gate.cases");
}

static void advice_says_what_it_would_settle(void **state)
{
    const VerdictRule rule = { 0.02, 1.10, 6, 96, 1 };
    const struct {
        double ratio, width;
        Verdict verdict;
        Gate gate;
        const char *advice;
    } cases[] = {
        { 1, 1.03, VERDICT_UNSURE, GATE_PASS,
          "about 48 rounds should settle the verdict: raise measure.budget" },
        { 1.08, 1.03, VERDICT_SLOWER, GATE_INCOMPLETE,
          "about 96 rounds should settle the gate: raise measure.budget" },
        { 1.05, 1.07, VERDICT_UNSURE, GATE_INCOMPLETE,
          "about 48 rounds should settle the verdict and the gate: raise measure.budget" },
        { 1, 1.12, VERDICT_UNSURE, GATE_INCOMPLETE,
          "about 48 rounds should settle the gate: raise measure.budget; the verdict needs about 768" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        double ratio = cases[i].ratio, width = cases[i].width;
        Estimate estimate = {
            24, ratio, ratio / width, ratio * width, cases[i].verdict, cases[i].gate, .settled = true
        };
        assert_text(verdict_advise(&rule, &estimate), cases[i].advice);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_of_parities_has_its_gate),
        cmocka_unit_test(options_move_only_their_own_rows),
        cmocka_unit_test(a_slowdown_in_some_processes_keeps_the_gate_open),
        cmocka_unit_test(a_pass_says_what_it_does_not_vouch_for),
        cmocka_unit_test(a_shard_stored_with_fewer_causes_keeps_its_meaning),
        cmocka_unit_test(shards_share_their_cases_own_limits),
        cmocka_unit_test(advice_says_what_it_would_settle),
    };
    return cmocka_run_group_tests_name("gate", tests, NULL, NULL);
}
