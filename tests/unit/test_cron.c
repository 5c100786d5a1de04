#include "schema/spec/cron.h"

#include "schema/util/text.h"
#include "tests/unit/unit.h"

static int64_t moment(const char *text)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    return g_date_time_to_unix(time);
}

static void assert_runs(const char *expression, const char *zone, const char *from, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Cron) cron = cron_parse(expression, zone, &error);
    if (!cron)
        fail_msg("%s", error->message);
    g_auto(GStrv) times = g_strsplit(expected, " ", -1);
    int64_t at = moment(from);
    for (char **time = times; *time; time++)
        assert_text(text_time(at = cron_next(cron, at)), *time);
}

static void a_skipped_time_runs_when_the_gap_ends(void **state)
{
    assert_runs("30 2 * * *", "Europe/Zurich", "2027-03-27T00:00:00Z",
                "2027-03-27T01:30:00Z 2027-03-28T01:00:00Z 2027-03-29T00:30:00Z");
    assert_runs("*/20 * * * *", "America/New_York", "2027-03-14T06:30:00Z",
                "2027-03-14T06:40:00Z 2027-03-14T07:00:00Z 2027-03-14T07:20:00Z");
    assert_runs("15 2 * * *", "Australia/Lord_Howe", "2026-10-03T00:00:00Z",
                "2026-10-03T15:30:00Z 2026-10-04T15:15:00Z");
    assert_runs("0 12 * * *", "Pacific/Apia", "2011-12-29T00:00:00Z",
                "2011-12-29T22:00:00Z 2011-12-30T10:00:00Z 2011-12-30T22:00:00Z");
}

static void a_repeated_time_runs_once(void **state)
{
    assert_runs("30 1 * * *", "America/New_York", "2026-11-01T00:00:00Z",
                "2026-11-01T05:30:00Z 2026-11-02T06:30:00Z");
    assert_runs("30 1 * * *", "America/New_York", "2026-11-01T06:10:00Z", "2026-11-02T06:30:00Z");
    assert_runs("@hourly", "Europe/Zurich", "2026-10-24T23:30:00Z",
                "2026-10-25T00:00:00Z 2026-10-25T02:00:00Z");
}

static void a_daily_time_comes_once_on_every_date(void **state)
{
    static const char *const zones[] = { "America/Santiago", "Europe/London", "Asia/Kathmandu",
                                         "Africa/Casablanca" };
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int trial = 0; trial < 24; trial++) {
        g_autofree char *expression =
            g_strdup_printf("%d %d * * *", g_rand_int_range(random, 0, 60), g_rand_int_range(random, 0, 4));
        g_autoptr(Cron) cron = cron_parse(expression, zones[trial % 4], NULL);
        int64_t first = cron_next(cron, moment("2026-01-10T12:00:00Z")), at = first;
        for (int day = 0; day < 365; day++) {
            int64_t next = cron_next(cron, at);
            assert_in_range(next - at, 23 * 3600, 25 * 3600);
            at = next;
        }
        assert_int_equal(at - first, 365 * 86400);
    }
}

static void fields_mean_what_cron_says(void **state)
{
    assert_runs("0 0 29 FEB *", "UTC", "2026-01-01T00:00:00Z", "2028-02-29T00:00:00Z 2032-02-29T00:00:00Z");
    assert_runs("0 0 13 * fri", "UTC", "2027-01-07T00:00:00Z", "2027-01-08T00:00:00Z 2027-01-13T00:00:00Z");
    assert_runs(" 5/30  9 * * sat-sun ", "UTC", "2027-01-02T09:05:00Z",
                "2027-01-02T09:35:00Z 2027-01-03T09:05:00Z");
    assert_runs("0 0 * * 7", "UTC", "2027-01-01T00:00:00Z", "2027-01-03T00:00:00Z");
}

static void nonsense_is_refused(void **state)
{
    static const char *const refused[][3] = {
        { "0 0 30 2 *", "UTC", "would never run" },
        { "60 * * * *", "UTC", "the minute is from 0 to 59" },
        { "* * * *", "UTC", "five fields" },
        { "*/0 * * * *", "UTC", "the minute" },
        { "5-1 * * * *", "UTC", "the minute" },
        { "1,,2 * * * *", "UTC", "the minute" },
        { "@dayly", "UTC", "did you mean \"@daily\"" },
        { "@daily", "Europe/Zürich", "unknown time zone" },
        { "@daily", "UTC+2", "unknown time zone" },
        { "@daily", "../../etc/passwd", "unknown time zone" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(cron_parse(refused[i][0], refused[i][1], &error));
        if (!strstr(error->message, refused[i][2]))
            fail_msg("%s", error->message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_skipped_time_runs_when_the_gap_ends),
        cmocka_unit_test(a_repeated_time_runs_once),
        cmocka_unit_test(a_daily_time_comes_once_on_every_date),
        cmocka_unit_test(fields_mean_what_cron_says),
        cmocka_unit_test(nonsense_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
