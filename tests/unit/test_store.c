#include "tests/unit/unit.h"

#include "daemon/store/ingest.h"
#include "daemon/store/jobs.h"
#include "schema/journal.h"
#include "schema/submission.h"
#include "schema/util/fs.h"
#include "tests/report.h"

typedef struct {
    TempDir *dir;
    char *journal;
    Store *store;
} Fixture;

static int set_up(void **state)
{
    Fixture *fixture = *state = g_new(Fixture, 1);
    fixture->dir = temp_dir_new(NULL);
    fixture->journal = journal_path(fixture->dir, 1);
    g_autofree char *path = g_build_filename(fixture->dir, "db", NULL);
    fixture->store = store_open(path, NULL);
    return !fixture->store;
}

static int tear_down(void **state)
{
    g_autofree Fixture *fixture = *state;
    store_free(fixture->store);
    temp_dir_free(fixture->dir);
    g_free(fixture->journal);
    return 0;
}

static bool place(int64_t id, void *succeed, GError **error)
{
    return succeed != NULL;
}

static int64_t add_job(Store *store, bool placed)
{
    g_autoptr(json_t) sent = json_pack("{ss}", "spec", "name: n\nworkload: {command: c}");
    g_autoptr(Submission) submission = submission_from_json(sent, NULL);
    g_autoptr(Spec) spec = spec_load(submission, NULL);
    return jobs_add(
        store, &(NewJob){ spec, submission, 0, 1, false, place, placed ? store : NULL, NULL, 0, NULL }, NULL);
}

static bool move(Store *store, JobState to)
{
    Job job;
    return jobs_get(store, 1, &job, NULL) && jobs_move(store, &job, &(Move){ .to = to }, NULL);
}

static void a_job_that_cannot_be_placed_does_not_exist(void **state)
{
    Store *store = ((Fixture *)*state)->store;
    assert_int_equal(add_job(store, false), 0);
    assert_int_equal(jobs_last_id(store, NULL), 0);
}

static void moves_follow_the_lifecycle(void **state)
{
    Store *store = ((Fixture *)*state)->store;
    assert_int_equal(add_job(store, true), 1);
    assert_false(move(store, JOB_DONE));
    assert_true(move(store, JOB_BUILDING) && move(store, JOB_CANCELLED));
    assert_false(move(store, JOB_QUEUED));
}

static void a_journal_read_twice_is_stored_once_and_a_retry_forgets_it(void **state)
{
    Store *store = ((Fixture *)*state)->store;
    add_job(store, true);
    assert_true(move(store, JOB_BUILDING) && move(store, JOB_WAITING) && move(store, JOB_MEASURING));
    g_autofree char *text = g_strdelimit(
        g_strdup("[{'type':'series','variant':'default','device':'d','workload':'w','method':'m'},{'type':'"
                 "from the future'},"
                 "{'type':'case','case':0,'name':'c','benchmark':'c','axes':{},'rows':"
                 "[{'variant':'default','parity':'unchecked','notes':[],'gate':'pass','rounds':1}]},"
                 "{'type':'round','case':0,'round':1,'variants':{'default':{'calls':2,'samples':{'completed_"
                 "ns':[5.5]}}}},"
                 "{'type':'values','case':0,'variant':'default','metrics':{'completed_ns':5.5,'event_ns':'no "
                 "GPU'}}]"),
        "'", '"');
    g_autoptr(json_t) records = json_loads(text, 0, NULL);
    assert_true(ingest_records(store, 1, records, 9, NULL));
    g_autoptr(json_t) once = report_load(store, 1, true, NULL);
    assert_true(ingest_records(store, 1, records, 9, NULL));
    g_autoptr(json_t) twice = report_load(store, 1, true, NULL);
    assert_true(json_equal(once, twice));
    assert_text(json_to_line(json_object_get(json_array_get(json_object_get(once, "cases"), 0), "metrics")),
                "{\"completed_ns\":{\"baseline\":null,\"value\":5.5},\"event_ns\":{\"baseline\":null,"
                "\"value\":null,\"why\":\"no GPU\"}}");

    assert_true(move(store, JOB_QUEUED));
    g_autoptr(json_t) afresh = report_load(store, 1, true, NULL);
    assert_int_equal(json_array_size(json_object_get(afresh, "cases")), 0);
}

static void a_torn_line_is_neither_read_nor_kept(void **state)
{
    const char *path = ((Fixture *)*state)->journal, *torn = "{\"type\":\"a\"}\n{\"type\":\"b";
    int64_t offset = 0;
    assert_true(fs_write(path, torn, strlen(torn), NULL));
    g_autoptr(json_t) first = journal_read(path, &offset, 1000, NULL);
    assert_text(json_to_line(first), "[{\"type\":\"a\"}]");
    g_autoptr(Journal) journal = journal_open(path, NULL);
    journal_write(journal, "c", json_object());
    g_autoptr(json_t) second = journal_read(path, &offset, 1000, NULL);
    assert_text(json_to_line(second), "[{\"type\":\"c\"}]");
    offset = 1;
    assert_null(journal_read(path, &offset, 1000, NULL));
}

int main(void)
{
    const struct CMUnitTest store[] = {
        cmocka_unit_test_setup_teardown(a_job_that_cannot_be_placed_does_not_exist, set_up, tear_down),
        cmocka_unit_test_setup_teardown(moves_follow_the_lifecycle, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_journal_read_twice_is_stored_once_and_a_retry_forgets_it, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_torn_line_is_neither_read_nor_kept, set_up, tear_down),
    };
    return cmocka_run_group_tests(store, NULL, NULL);
}
