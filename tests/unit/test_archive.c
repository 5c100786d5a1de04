/* An archive must carry every table and column, or else they must be listed here. */
#include "daemon/store/archive_lines.h"
#include "daemon/store/db.h"
#include "daemon/store/store.h"
#include "tests/unit/unit.h"

/* By a line that has SQL of its own, or by what the comment says. */
static const char carried[] =
    " commits.hash commits.ordinal"
    " measurements.case_position measurements.series measurements.value measurements.why measurements.edition"
    " series.name series.case_name series.variant series.metric series.device series.workload series.method"
    " series.unit series.better series.former renamed.old renamed.new renamed.case_position"
    " identities.uid identities.stamp" /* `begin` and `job` */
    " jobs.parent jobs.rerun_of"       /* its place; `mention` */
    " revisions.hash revisions.parents revisions.subject revisions.forge tags.name tags.hash" /* `repository`
                                                                                               */
    " ";

/* The importing host gives these values of its own. */
static const char derived[] = " jobs.id jobs.owner measurements.job measurements.ordinal series.id"
                              " renamed.turn renamed.job renamed.carried identities.job identities.changed_at"
                              " tags.repository ";

/* They are about the host that has them, or about running a job there. */
static const char local[] =
    " jobs.gpus jobs.attached jobs.interruptions jobs.cancel_requested jobs.journal_offset"
    " tags.checkout submissions.* schedules.* runs.* shards.* switches.* checkouts.*"
    " counters.* unrestored.* sqlite_sequence.* ";

static bool is_listed(const char *table, const char *column)
{
    g_autofree char *word = g_strdup_printf(" %s.%s ", table, column);
    return strstr(carried, word) || strstr(derived, word) || strstr(local, word);
}

static bool is_a_cell(const char *table, const char *column)
{
    g_autofree char *quoted = g_strdup_printf("\"%s\"", column);
    for (const LineKind *kind = line_kinds; kind->type; kind++) {
        g_autofree char *columns = line_kind_columns(kind);
        if (streq(kind->table, table) && (streq(column, "job") || strstr(columns, quoted)))
            return true;
    }
    return false;
}

static void every_column_is_carried_or_local(void **state)
{
    g_autoptr(Store) store = store_open(":memory:", NULL);
    g_autoptr(GPtrArray) names = db_texts(store, NULL,
                                          "SELECT t.name || '.' || c.name FROM sqlite_master t, "
                                          "pragma_table_info(t.name) c WHERE t.type = 'table'",
                                          "");
    assert_true(names->len > 100);
    EACH(const char, name, names) {
        g_auto(GStrv) parts = g_strsplit(name, ".", 2);
        if (!is_a_cell(parts[0], parts[1]) && !is_listed(parts[0], parts[1]) && !is_listed(parts[0], "*"))
            fail_msg("%s is in no archive: add it to daemon/store/archive_lines.c, or list it in this test",
                     name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_column_is_carried_or_local) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
