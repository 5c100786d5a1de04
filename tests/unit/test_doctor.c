/* What the doctor makes of a host. */
#include "client/doctor/host.h"
#include "tests/unit/unit.h"

/* The checks that have a remedy. */
static char *complaints(Host host)
{
    g_autoptr(GPtrArray) findings = records_new(host_finding_type());
    GString *text = g_string_new(NULL);
    host_judge(&host, findings);
    EACH(const HostFinding, finding, findings)
        if (finding->remedy)
            g_string_append_printf(text, "%s;", finding->check);
    return g_string_free(text, false);
}

static void test_each_cause_of_noise_gets_a_remedy(void **state)
{
    assert_text(complaints((Host){ .busy = 0.02, .governor = "performance", .clock = "tsc" }), "");
    assert_text(complaints((Host){ .busy = NAN, .stolen = NAN }), "");
    assert_text(complaints((Host){ 0.5, 0.1, true, true, true, true, "powersave", "hpet" }),
                "load;governor;boost;threads;virtual machine;quota;clock;");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(test_each_cause_of_noise_gets_a_remedy) };
    return cmocka_run_group_tests_name("doctor", tests, NULL, NULL);
}
