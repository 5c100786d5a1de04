/* A series that can be foreseen is there from the start, at zero. One whose value is not known is absent. */
#include "daemon/server/exposition.h"

#include "daemon/store/counters.h"
#include "daemon/store/health.h"
#include "daemon/store/leases.h"
#include "schema/util/fs.h"

static const char *const holder_names[] = { "job", "hold", "other_daemon", NULL };

/* Prometheus's convention is that the name of a counter, and of nothing else, ends with _total. */
static HealthFamily *family(Health *health, const char *name, const char *help)
{
    HealthFamily *added = health_family_new();
    added->name = g_strconcat("matrixd_", name, NULL);
    added->type = g_str_has_suffix(name, "_total") ? FAMILY_COUNTER : FAMILY_GAUGE;
    added->help = g_strdup(help);
    g_ptr_array_add(health->families, added);
    return added;
}

static void add_sample(HealthFamily *to, double value, const char *const *labels)
{
    HealthSample *added = health_sample_new();
    added->value = value;
    for (; *labels; labels += 2)
        pairs_add(added->labels, labels[0], labels[1]);
    g_ptr_array_add(to->samples, added);
}

/* The arguments after the value are labels' names and values, in turn. */
#define sample(to, value, ...) add_sample(to, (double)(value), (const char *const[]){ __VA_ARGS__, NULL })

static void gauge(Health *health, const char *name, double value, const char *help)
{
    sample(family(health, name, help), value, NULL);
}

static void add_daemon(Health *health, const QueueHealth *queue)
{
    sample(family(health, "build_info", "The daemon's version, with the value 1."), 1, "version",
           MATRIX_VERSION);
    gauge(health, "metrics_timestamp_seconds", (double)time(NULL), "When the daemon gave these metrics.");
    gauge(health, "queue_paused", queue->is_paused, "Whether the queue is paused.");
    gauge(health, "queue_stalled", queue->is_stalled,
          "Whether a fault, such as a full disk, keeps jobs from starting.");
    gauge(health, "queue_holds", (double)queue->waiting_holds,
          "The hold and debug commands that wait for a device.");
}

/* Those of the config, and any other that has had jobs. */
static GPtrArray *list_executors(const Config *config, const GPtrArray *backlogs, const GPtrArray *counters)
{
    GPtrArray *names = texts_new();
    texts_add(names, "local");
    EACH(const Executor, executor, config->executors)
        texts_add(names, executor->name);
    EACH(const Backlog, backlog, backlogs)
        texts_add_once(names, backlog->executor);
    EACH(const Counter, counter, counters)
        if (counter->name == COUNTER_JOBS)
            texts_add_once(names, counter->subject);
    return names;
}

static void add_backlog(HealthFamily *depth, HealthFamily *oldest, const char *executor,
                        const GPtrArray *backlogs)
{
    int64_t jobs[JOB_N_STATES] = { 0 }, since = INT64_MAX;
    EACH(const Backlog, backlog, backlogs) {
        if (!streq(backlog->executor, executor))
            continue;
        jobs[backlog->state] = backlog->jobs;
        if (backlog->oldest != NO_INT && (backlog->state == JOB_QUEUED || backlog->state == JOB_WAITING))
            since = MIN(since, backlog->oldest);
    }
    for (JobState state = 0; state < JOB_N_STATES; state++)
        if (!job_state_is_final(state))
            sample(depth, jobs[state], "executor", executor, "state", job_state_names[state]);
    if (since != INT64_MAX)
        sample(oldest, since, "executor", executor);
}

static bool add_jobs(Health *health, const Config *config, Store *store, const GPtrArray *counters,
                     GError **error)
{
    static const char *const outcomes[] = { "pass", "fail", "incomplete", "failed", "cancelled", NULL };
    g_autoptr(GPtrArray) backlogs = health_backlogs(store, error);
    if (!backlogs)
        return false;
    HealthFamily *depth = family(health, "queue_jobs", "The jobs that have not ended, by state.");
    HealthFamily *oldest = family(health, "queue_oldest_wait_start_timestamp_seconds",
                                  "When the oldest job that is queued or waiting was submitted.");
    HealthFamily *ended =
        family(health, "jobs_total", "The jobs that have ended, by their gate or else their state.");
    g_autoptr(GPtrArray) executors = list_executors(config, backlogs, counters);
    EACH(const char, executor, executors) {
        add_backlog(depth, oldest, executor, backlogs);
        for (const char *const *outcome = outcomes; *outcome; outcome++)
            sample(ended, counters_find(counters, COUNTER_JOBS, executor, *outcome), "executor", executor,
                   "outcome", *outcome);
    }
    return true;
}

static void add_devices(Health *health, const GPtrArray *devices, const GPtrArray *counters)
{
    HealthFamily *info = family(health, "gpu_info", "A GPU's index and model, with the value 1.");
    HealthFamily *busy = family(health, "device_busy", "Whether the device is leased to such a holder now.");
    HealthFamily *spent =
        family(health, "device_busy_seconds_total", "For how long this daemon has leased the device.");
    EACH(const DeviceUse, use, devices) {
        g_autofree char *index = use->card ? g_strdup_printf("%d", (int)use->card->index) : NULL;
        if (use->card)
            sample(info, 1, "device", use->device, "index", index, "model",
                   use->card->model ? use->card->model : "");
        for (HolderKind holder = 0; holder < HOLDER_NOBODY; holder++) {
            const char *name = holder_names[holder];
            double held_ns = (double)counters_find(counters, COUNTER_LEASED_NS, use->device, name);
            if (use->card || holder != HOLDER_OTHER_DAEMON)
                sample(busy, use->holder == holder, "device", use->device, "holder", name);
            if (holder != HOLDER_OTHER_DAEMON)
                sample(spent, held_ns / SECOND_NS, "device", use->device, "holder", name);
        }
    }
}

static void add_command_runs(HealthFamily *runs, const char *device, LeaseMoment moment,
                             const GPtrArray *counters)
{
    CounterName counter = moment == LEASE_BEFORE ? COUNTER_BEFORE : COUNTER_AFTER;
    for (const char *const *outcome = command_outcome_names; *outcome; outcome++)
        sample(runs, counters_find(counters, counter, device, *outcome), "device", device, "command",
               lease_moment_names[moment], "outcome", *outcome);
}

static bool add_lease_commands(Health *health, const Config *config, Store *store, const GPtrArray *devices,
                               const GPtrArray *counters, GError **error)
{
    g_autoptr(GPtrArray) failures = leases_unrestored(store, error);
    if (!failures)
        return false;
    HealthFamily *runs =
        family(health, "lease_commands_total", "The commands that ran before and after leases.");
    HealthFamily *unrestored =
        family(health, "device_unrestored",
               "Whether the command after an earlier lease of the device has yet to pass.");
    EACH(const DeviceUse, use, devices) {
        for (LeaseMoment moment = 0; moment < LEASE_MOMENTS; moment++)
            if (config->lease_commands[moment])
                add_command_runs(runs, use->device, moment, counters);
        sample(unrestored, use->mark || pairs_get(failures, use->device), "device", use->device);
    }
    return true;
}

static bool add_schedules(Health *health, Store *store, GError **error)
{
    g_autoptr(GPtrArray) schedules = health_schedules(store, error);
    if (!schedules)
        return false;
    HealthFamily *success =
        family(health, "schedule_last_success_timestamp_seconds",
               "When a run last ended that had measured, or found nothing new; 0 if none has.");
    HealthFamily *pending = family(health, "schedule_pending_since_timestamp_seconds",
                                   "When the first run since the last success began.");
    HealthFamily *next = family(health, "schedule_next_run_timestamp_seconds", "When the next run is due.");
    HealthFamily *latest =
        family(health, "schedule_last_outcome", "Whether the latest run that was not skipped ended so.");
    HealthFamily *runs = family(health, "schedule_runs_total", "The runs that have ended, by outcome.");
    EACH(const ScheduleHealth, schedule, schedules) {
        sample(success, schedule->succeeded, "schedule", schedule->name);
        if (schedule->pending_since != NO_INT)
            sample(pending, schedule->pending_since, "schedule", schedule->name);
        sample(next, schedule->due, "schedule", schedule->name);
        for (RunOutcome outcome = 0; outcome < RUN_OPEN; outcome++) {
            const char *name = run_outcome_names[outcome];
            int64_t count = health_count_runs(store, schedule->name, outcome, error);
            if (count < 0)
                return false;
            sample(runs, count, "schedule", schedule->name, "outcome", name);
            if (outcome != RUN_SKIPPED)
                sample(latest, schedule->latest == outcome, "schedule", schedule->name, "outcome", name);
        }
    }
    return true;
}

static void add_disk(Health *health, const Config *config, const QueueHealth *queue)
{
    double size_bytes, free_bytes = fs_free_bytes(config->state_dir, &size_bytes);
    if (size_bytes > 0) {
        gauge(health, "disk_free_bytes", free_bytes,
              "The room that the daemon has left on the state folder's disk.");
        gauge(health, "disk_size_bytes", size_bytes, "The size of the state folder's disk.");
    }
    g_autofree char *log = g_strconcat(config->database, "-wal", NULL);
    gauge(health, "database_size_bytes", (double)(fs_size(config->database) + fs_size(log)),
          "The size of the database, with its write-ahead log.");
    if (queue->kept_bytes != NO_INT)
        gauge(health, "cache_size_bytes", (double)queue->kept_bytes,
              "What builds, logs, commits and files took when the daemon last added them up.");
    gauge(health, "cache_limit_bytes", (double)config->max_bytes, "The config's max_size.");
}

Health *exposition_gather(const Config *config, const QueueHealth *queue, const GPtrArray *devices,
                          GError **error)
{
    g_autoptr(Store) store = store_open_reader(config->database, error);
    g_autoptr(GPtrArray) counters = store ? counters_list(store, error) : NULL;
    g_autoptr(Health) health = health_new();
    add_daemon(health, queue);
    if (!counters || !add_jobs(health, config, store, counters, error))
        return NULL;
    add_devices(health, devices, counters);
    if (!add_lease_commands(health, config, store, devices, counters, error) ||
        !add_schedules(health, store, error))
        return NULL;
    add_disk(health, config, queue);
    return g_steal_pointer(&health);
}
