/* The real queue, on a real loop and store, with executors that do what each test says. */
#include "tests/unit/unit.h"

#include "daemon/queue/queue.h"
#include "daemon/store/db.h"
#include "schema/util/fs.h"
#include "tests/unit/scripted_executor.h"

static const ExecutorKind *const kinds[] = {
    &scripted_executor,
    &scripted_cluster,
    NULL,
};

static const char executors[] = "executors:\n"
                                "  near: {scripted: {}}\n"
                                "  far: {scripted_cluster: {}}\n"
                                "  nodes: {scripted_cluster: {builds_there: true}}\n";

static TempDir *dir;
static uv_loop_t loop;
static Config *config;
static Store *store;
static Queue *queue;

/* Runs the loop until only time could bring more. */
static void settle(void)
{
    bool is_alive = true;
    while (is_alive) {
        is_alive = uv_run(&loop, errands_are_pending() ? UV_RUN_ONCE : UV_RUN_NOWAIT);
        if (!errands_are_pending() && uv_backend_timeout(&loop) != 0)
            break;
    }
}

/* Requires that the executors have been asked just this since the last time. */
#define assert_events(expected)                                                                              \
    do {                                                                                                     \
        settle();                                                                                            \
        assert_string_equal(script.events->str, expected);                                                   \
        g_string_truncate(script.events, 0);                                                                 \
    } while (0)

static JobStatus *status_of(int64_t job)
{
    settle();
    return jobs_get_status(store, job, NULL);
}

#define assert_job(id, expected_state, expected_progress)                                                    \
    do {                                                                                                     \
        g_autoptr(JobStatus) seen = status_of(id);                                                           \
        assert_string_equal(job_state_names[seen->state], job_state_names[expected_state]);                  \
        assert_text(g_strdup(seen->progress), expected_progress);                                            \
    } while (0)

static char *why(int64_t job)
{
    g_autoptr(JobStatus) status = status_of(job);
    return queue_explain(queue, status);
}

static Stage *stage_of(int64_t job)
{
    settle();
    EACH(Stage, stage, script.stages)
        if (stage->job.id == job)
            return stage;
    fail_msg("job %d has no stage", (int)job);
    return NULL;
}

static void finish(int64_t job)
{
    stage_end(stage_of(job), STAGE_DONE, NULL);
}

static void interrupt(int64_t job)
{
    stage_end_with(stage_of(job), STAGE_INTERRUPTED, "it was killed");
}

static int64_t submit_as(const char *lines, bool attached)
{
    g_autoptr(Submission) submission = submission_new();
    submission->spec = g_strconcat("name: job\ncheck: c\n", lines, NULL);
    g_autoptr(Spec) spec = spec_load(submission, NULL);
    assert_non_null(spec);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending,
                    &(PendingJob){ .spec = spec, .submission = submission, .published = submission });
    return queue_submit(queue, pending, 0, attached, NULL);
}

static int64_t submit(const char *lines)
{
    return submit_as(lines, false);
}

static void submit_scheduled(void)
{
    assert_true(
        db_run(store, NULL, "UPDATE jobs SET schedule = 'night' WHERE id = ?", "i", submit("priority: -1")));
}

static void open_queue(const char *settings, bool only_new)
{
    g_autofree char *path = g_build_filename(dir, "config.yaml", NULL);
    g_autofree char *text = g_strconcat(executors, settings, NULL);
    assert_true(fs_write(path, text, strlen(text), NULL));
    config = config_load(dir, path, NULL);
    assert_true(config && executors_configure(config, kinds, NULL));
    config->quiet = true;
    store = store_open(config->database, NULL);
    queue = queue_new(&loop, store, config, only_new, NULL);
    assert_non_null(queue);
}

static void close_queue(void)
{
    settle();
    queue_close(queue);
    EACH(Stage, stage, script.stages)
        if (!stage->kind->is_remote)
            stage_end_with(stage, STAGE_INTERRUPTED, "it was stopped");
    uv_run(&loop, UV_RUN_DEFAULT);
    store_free(store);
    config_free(config);
    g_string_truncate(script.events, 0);
}

static void restart_with(const char *settings)
{
    close_queue();
    open_queue(settings, false);
}

/* The next queue gets the database as it is now, and not as closing leaves it. */
static void die_and_restart(const char *settings)
{
    g_autofree char *database = g_strdup(config->database);
    g_autofree char *copy = g_strconcat(database, ".copy", NULL);
    settle();
    assert_true(store_copy(database, copy, NULL));
    close_queue();
    assert_int_equal(rename(copy, database), 0);
    open_queue(settings, false);
}

static int set_up(void **state)
{
    dir = temp_dir_new(NULL);
    script = (Script){ .events = g_string_new(NULL), .stages = g_ptr_array_new() };
    uv_loop_init(&loop);
    open_queue("", false);
    return 0;
}

static int tear_down(void **state)
{
    close_queue();
    g_string_free(script.events, true);
    g_ptr_array_unref(script.stages);
    temp_dir_free(dir);
    return uv_loop_close(&loop);
}

/* Ends stages until there are none, and gives the jobs in the order in which they were measured. */
static char *run_all(void)
{
    GString *order = g_string_new(NULL);
    for (settle(); script.stages->len; settle()) {
        Stage *stage = script.stages->pdata[0];
        if (stage->job.state == JOB_MEASURING)
            g_string_append_printf(order, "%s%d", order->len ? " " : "", (int)stage->job.id);
        stage_end(stage, STAGE_DONE, NULL);
    }
    return g_string_free(order, false);
}

static void note_hold(void *held, const HoldNews *news)
{
    *(bool *)held = news->kind == HOLD_GRANTED;
}

static void higher_priorities_go_first_and_then_older_jobs(void **state)
{
    submit("");
    submit("priority: 5");
    submit("priority: -1");
    submit("priority: 5");
    submit("");
    assert_text(run_all(), "2 4 1 5 3");
    assert_job(3, JOB_DONE, NULL);
}

static void waiting_jobs_take_the_device_in_that_order_too(void **state)
{
    bool held = false;
    Hold *hold = queue_hold(queue, NULL, "hold", note_hold, &held);
    for (int64_t job = 1; job <= 3; job++)
        finish(submit(job == 3 ? "priority: 1" : ""));
    assert_events("build 1, build 2, build 3");
    assert_text(why(3), "hold has the device");
    queue_release(queue, hold);
    assert_text(run_all(), "3 1 2");
}

static void no_build_starts_while_the_cpu_is_measured(void **state)
{
    submit("");
    submit("");
    assert_events("build 1");
    assert_text(why(2), "job 1 is building");
    finish(1);
    assert_events("measure 1");
    assert_text(why(2), "job 1 is being measured, and a build would disturb it");
    finish(1);
    assert_events("build 2");
}

static void a_running_build_is_suspended_while_a_job_is_measured(void **state)
{
    restart_with("max_builds: 2");
    for (int i = 0; i < 3; i++)
        submit("");
    assert_events("build 1, build 2");
    finish(1);
    assert_events("measure 1, suspend 2");
    finish(1);
    assert_events("build 3, resume 2");
}

static void builds_with_cpus_of_their_own_go_on_and_a_device_has_one_job(void **state)
{
    g_array_append_vals(config->cpus->build, &(int64_t){ 0 }, 1);
    g_array_append_vals(config->cpus->measure, &(int64_t){ 1 }, 1);
    submit("");
    submit("executor: near");
    finish(1);
    assert_events("build 1, measure 1, build 2");
    finish(2);
    assert_events("");
    assert_text(why(2), "job 1 has the device");
    finish(1);
    assert_events("measure 2");
}

static void a_scheduled_job_gets_every_fourth_build(void **state)
{
    submit_scheduled();
    submit_scheduled();
    for (int i = 0; i < 7; i++)
        submit("");
    assert_text(run_all(), "3 4 5 1 6 7 8 2 9");
}

static void a_scheduled_job_gets_every_fourth_lease(void **state)
{
    bool held = false;
    Hold *hold = queue_hold(queue, NULL, "hold", note_hold, &held);
    submit_scheduled();
    for (int i = 0; i < 5; i++)
        submit("");
    assert_text(run_all(), "");
    queue_release(queue, hold);
    assert_text(run_all(), "2 3 4 1 5 6");
}

static void a_hold_waits_for_the_running_job_and_goes_ahead_of_the_others(void **state)
{
    bool held = false;
    restart_with("max_builds: 2");
    submit("");
    finish(submit(""));
    finish(1);
    assert_events("build 1, build 2, measure 2, suspend 1");
    Hold *hold = queue_hold(queue, NULL, "hold", note_hold, &held);
    settle();
    assert_false(held);
    finish(2);
    assert_events("");
    assert_true(held);
    queue_release(queue, hold);
    assert_events("measure 1");
}

static void a_pause_lets_stages_end_starts_none_and_lasts(void **state)
{
    submit("");
    submit("");
    assert_events("build 1");
    assert_true(queue_pause(queue, true, NULL));
    assert_int_equal(queue_count_running(queue), 1);
    finish(1);
    assert_events("");
    assert_int_equal(queue_count_running(queue), 0);
    restart_with("");
    assert_events("");
    assert_text(why(2), "the queue is paused");
    assert_true(queue_pause(queue, false, NULL));
    assert_text(run_all(), "1 2");
}

static void a_remote_job_takes_no_device_and_may_be_built_there(void **state)
{
    finish(submit("executor: far"));
    submit("executor: nodes");
    finish(submit(""));
    assert_events("build 1, send 1, send 2, build 3, measure 3");
    assert_job(2, JOB_WAITING, NULL);
    stage_end_with(stage_of(2), STAGE_CANCELLED, "someone cancelled it there");
    assert_job(2, JOB_CANCELLED, "someone cancelled it there");
}

static void a_blocked_build_holds_up_only_its_executor(void **state)
{
    submit("executor: far");
    submit("executor: far");
    stage_of(1)->blocked = true;
    submit("");
    assert_text(why(2), "its folder is away");
    assert_events("build 1, build 3");
    finish(3);
    finish(3);
    assert_job(3, JOB_DONE, NULL);
    assert_job(2, JOB_QUEUED, NULL);
}

static void an_interrupted_job_starts_again_three_times(void **state)
{
    submit("");
    for (int attempt = 1; attempt <= 3; attempt++) {
        finish(1);
        interrupt(1);
        assert_events(attempt == 1 ? "build 1, measure 1, build 1" : "measure 1, build 1");
    }
    g_autofree char *log = g_build_filename(config->jobs_dir, "1", JOB_LOG, NULL);
    assert_true(fs_write(log, "last words", 10, NULL));
    interrupt(1);
    assert_events("");
    g_autoptr(JobStatus) status = status_of(1);
    assert_int_equal(status->state, JOB_FAILED);
    assert_int_equal(status->attempt, 4);
    assert_string_equal(status->error->message, "interrupted 4 times; the last time, it was killed");
    assert_string_equal(status->error->log, "last words");
}

static void a_failure_is_final_unless_a_disk_here_was_full(void **state)
{
    Failure failure = { .message = "no luck", .cause = FAILURE_FULL_DISK, .step = FAILED_BUILD };
    stage_end(stage_of(submit("executor: nodes")), STAGE_FAILED, &failure);
    assert_job(1, JOB_FAILED, "no luck");
    Stage *stage = stage_of(submit(""));
    assert_true(queue_pause(queue, true, NULL));
    stage_end(stage, STAGE_FAILED, &failure);
    assert_job(2, JOB_QUEUED, "trying again, because the disk was full");
    assert_true(queue_pause(queue, false, NULL));
    failure.cause = FAILURE_OTHER;
    stage_end(stage_of(2), STAGE_FAILED, &failure);
    g_autoptr(JobStatus) status = status_of(2);
    assert_int_equal(status->state, JOB_FAILED);
    assert_int_equal(status->error->step, FAILED_BUILD);
}

static void an_end_that_cannot_be_stored_stalls_the_queue_and_is_not_lost(void **state)
{
    finish(submit(""));
    submit("");
    assert_events("build 1, measure 1");
    assert_true(db_script(store, "PRAGMA query_only = ON", NULL));
    finish(1);
    g_autofree char *reason = why(2);
    assert_true(g_str_has_prefix(reason, "the queue is stalled: "));
    assert_string_equal(queue_lease(queue, "cpu")->holder, "job 1");
    assert_true(db_script(store, "PRAGMA query_only = OFF", NULL));
    submit("");
    assert_events("build 2");
    assert_job(1, JOB_DONE, NULL);
}

static void a_cancelled_job_keeps_its_device_until_its_stage_has_ended(void **state)
{
    restart_with("max_builds: 3");
    for (int i = 0; i < 4; i++)
        submit("");
    for (int64_t job = 1; job <= 3; job++)
        stage_of(job)->busy = false;
    assert_true(queue_cancel(queue, 4, NULL));
    assert_job(4, JOB_CANCELLED, NULL);
    for (int64_t job = 1; job <= 3; job++)
        finish(job);
    assert_events("build 1, build 2, build 3, measure 1");
    assert_true(queue_cancel(queue, 1, NULL) && queue_cancel(queue, 2, NULL));
    assert_events("cancel 1");
    assert_job(1, JOB_MEASURING, NULL);
    assert_job(2, JOB_CANCELLED, NULL);
    finish(1);
    assert_events("measure 3");
    assert_job(1, JOB_CANCELLED, NULL);
}

static void a_waiting_remote_job_is_cancelled_by_its_executor(void **state)
{
    stage_of(submit("executor: nodes"));
    assert_true(queue_cancel(queue, 1, NULL));
    assert_events("send 1, cancel 1");
    assert_job(1, JOB_WAITING, NULL);
    stage_end(stage_of(1), STAGE_CANCELLED, NULL);
    assert_job(1, JOB_CANCELLED, NULL);
}

static void stopping_the_daemon_is_not_held_against_a_job(void **state)
{
    submit("");
    for (int i = 0; i < 5; i++) {
        assert_events("build 1");
        restart_with("");
    }
    assert_text(run_all(), "1");
    assert_false(script.was_interrupted);
}

static void a_new_queue_takes_up_each_unfinished_state(void **state)
{
    restart_with("max_builds: 3");
    for (int i = 0; i < 4; i++)
        submit("");
    finish(1);
    finish(2);
    assert_job(1, JOB_MEASURING, NULL);
    assert_job(2, JOB_WAITING, NULL);
    assert_job(3, JOB_BUILDING, NULL);
    assert_job(4, JOB_QUEUED, NULL);
    script.has_leftovers = true;
    die_and_restart("");
    assert_events("");
    assert_true(script.was_interrupted);
    assert_text(why(4), "the processes of an interrupted job are still ending");
    script.has_leftovers = false;
    assert_true(queue_pause(queue, true, NULL));
    assert_job(1, JOB_QUEUED, "trying again, because the daemon died");
    assert_job(2, JOB_QUEUED, "the daemon was restarted");
    assert_job(3, JOB_QUEUED, "trying again, because the daemon died");
    assert_true(queue_pause(queue, false, NULL));
    assert_text(run_all(), "1 2 3 4");
}

static void a_job_that_keeps_killing_the_daemon_fails(void **state)
{
    submit("");
    for (int i = 0; i < 4; i++)
        die_and_restart("");
    assert_job(1, JOB_FAILED, "interrupted 4 times; the last time, the daemon died");
}

static void remote_jobs_are_handed_back_at_once_and_not_started_again(void **state)
{
    finish(submit("executor: far"));
    Stage *stage = stage_of(submit("executor: nodes"));
    assert_true(lifecycle_move(stage->context, &stage->job, (Move){ .to = JOB_MEASURING }, NULL));
    assert_true(db_run(store, NULL, "UPDATE jobs SET executor = 'unlisted' WHERE id = 1", ""));
    script.has_leftovers = true;
    die_and_restart("");
    assert_events("send 1, send 2");
    finish(2);
    g_autoptr(JobStatus) status = status_of(2);
    assert_int_equal(status->state, JOB_DONE);
    assert_int_equal(status->attempt, 1);
}

static void a_cancellation_and_a_clients_going_survive_the_daemon(void **state)
{
    stage_of(submit(""));
    submit_as("", true);
    assert_true(queue_cancel(queue, 1, NULL));
    die_and_restart("");
    assert_events("");
    assert_job(1, JOB_CANCELLED, NULL);
    assert_job(2, JOB_CANCELLED, NULL);
}

static void a_queue_for_its_own_jobs_leaves_earlier_ones_alone(void **state)
{
    stage_of(submit("executor: nodes"));
    submit("");
    close_queue();
    open_queue("", true);
    submit("");
    assert_events("build 3");
    assert_text(run_all(), "3");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(higher_priorities_go_first_and_then_older_jobs),
        TEST(waiting_jobs_take_the_device_in_that_order_too),
        TEST(no_build_starts_while_the_cpu_is_measured),
        TEST(a_running_build_is_suspended_while_a_job_is_measured),
        TEST(builds_with_cpus_of_their_own_go_on_and_a_device_has_one_job),
        TEST(a_scheduled_job_gets_every_fourth_build),
        TEST(a_scheduled_job_gets_every_fourth_lease),
        TEST(a_hold_waits_for_the_running_job_and_goes_ahead_of_the_others),
        TEST(a_pause_lets_stages_end_starts_none_and_lasts),
        TEST(a_remote_job_takes_no_device_and_may_be_built_there),
        TEST(a_blocked_build_holds_up_only_its_executor),
        TEST(an_interrupted_job_starts_again_three_times),
        TEST(a_failure_is_final_unless_a_disk_here_was_full),
        TEST(an_end_that_cannot_be_stored_stalls_the_queue_and_is_not_lost),
        TEST(a_cancelled_job_keeps_its_device_until_its_stage_has_ended),
        TEST(a_waiting_remote_job_is_cancelled_by_its_executor),
        TEST(stopping_the_daemon_is_not_held_against_a_job),
        TEST(a_new_queue_takes_up_each_unfinished_state),
        TEST(a_job_that_keeps_killing_the_daemon_fails),
        TEST(remote_jobs_are_handed_back_at_once_and_not_started_again),
        TEST(a_cancellation_and_a_clients_going_survive_the_daemon),
        TEST(a_queue_for_its_own_jobs_leaves_earlier_ones_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
