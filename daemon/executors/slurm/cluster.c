/* A job's journals say how it went. Slurm is asked only to explain one that stops short, or has not begun.
 *
 *   shard      if the daemon dies here
 *   new        it is submitted later
 *   sending    sbatch may or may not have submitted it: its name is looked for before it is sent again
 *   sent       its journal is read on from the stored offset
 *   ended      the job is concluded once all its shards are
 *
 * One Slurm command runs at a time, in the thread pool. A listing counts only for the pass that follows it,
 * so it is never older than the latest submission. A pass looks at every job, so it is too dear to make after
 * each command: it leaves a backlog of the jobs that need one, and rests for longer than it took. */
#include "daemon/executors/slurm/cluster.h"

#include <inttypes.h>
#include <sys/eventfd.h>

#include "daemon/executors/disk.h"
#include "daemon/executors/folder.h"
#include "daemon/executors/slurm/merge_shards.h"
#include "daemon/executors/slurm/slurm.h"
#include "daemon/executors/vault.h"
#include "daemon/store/ingest.h"
#include "daemon/store/shards.h"
#include "schema/journal.h"

enum { FOLLOW_MS = 500, FIRST_POLL_MS = 1000, REST_FACTOR = 3, INGEST_BYTES = 128 << 10 };
/* A shared file system can show a file late, so Slurm must say that a job is gone this many times in a row.
 */
enum { LISTINGS_TO_BELIEVE = 2 };
/* A job that Slurm calls completed has written its ending, which can take this long to show. */
enum { LATEST_FILE_MS = 90000 };

typedef enum { CALL_NONE, CALL_SUBMIT, CALL_CANCEL, CALL_LIST } CallKind;

typedef struct {
    CallKind kind;
    json_t *shard, *listings;
    const json_t *executor;
    GStrv clusters; /* Slurm's, to list or to cancel on */
    GStrv env;      /* that the submitted job inherits */
    char *dir, *id;
    GError *error;
} Call;

struct Cluster {
    uv_timer_t timer;
    uv_work_t work;
    const Lifecycle *lifecycle; /* gone once it is closed */
    Store *store;
    const Config *config;
    int64_t after, running;
    Call call;
    json_t *listings; /* by Slurm's cluster, for the next pass alone */
    json_t *troubles; /* by Slurm's cluster: why it could not be asked */
    json_t *in_use;   /* the set of Slurm's clusters that may have a shard */
    json_t *memory;   /* by shard's name: `absent`, the listings in a row without it; `failure`, of sbatch;
                         `cancelled` */
    json_t *whys;     /* by job */
    GQueue backlog;   /* of jobs' ids */
    uint64_t poll_ms, next_poll_ms, rested_ms;
    bool paused, closed, busy;
    int closed_fd; /* an eventfd that tells the thread pool of `closed` */
    void (*ended)(void *data);
    void *data;
};

static void pass(uv_timer_t *timer);
static void serve_backlog(Cluster *cluster);

Cluster *cluster_new(uv_loop_t *loop, const Lifecycle *lifecycle, int64_t after, void (*ended)(void *data),
                     void *data)
{
    Cluster *cluster = g_new(Cluster, 1);
    *cluster = (Cluster){ .work.data = cluster,
                          .closed_fd = eventfd(0, EFD_CLOEXEC),
                          .lifecycle = lifecycle,
                          .store = lifecycle->store,
                          .config = lifecycle->config,
                          .after = after,
                          .ended = ended,
                          .data = data,
                          .memory = json_object(),
                          .whys = json_object(),
                          .troubles = json_object(),
                          .in_use = json_object(),
                          .poll_ms = FIRST_POLL_MS };
    uv_timer_init(loop, &cluster->timer);
    cluster_wake(cluster);
    return cluster;
}

static void on_closed(uv_handle_t *timer)
{
    Cluster *cluster = (Cluster *)timer;
    json_decref(cluster->listings);
    json_decref(cluster->troubles);
    json_decref(cluster->in_use);
    json_decref(cluster->memory);
    json_decref(cluster->whys);
    g_queue_clear(&cluster->backlog);
    close(cluster->closed_fd);
    g_free(cluster);
}

static bool is(const json_t *shard, const char *state)
{
    return streq(json_get_text(shard, "state"), state);
}

static GStrv clusters_of(const Cluster *cluster, const Job *job, const json_t *shard)
{
    return slurm_clusters(json_object_get(cluster->config->executors, job->executor),
                          json_get_text(shard, "cluster_id"));
}

/* There may be no daemon for a long time, and no one is left to keep waiting. */
static void send_last_cancels(const Cluster *cluster)
{
    Store *store = cluster->store;
    g_autoptr(json_t) jobs = shards_list(store, cluster->after, NULL);
    if (json_array_size(jobs))
        jobs_abandon_attached(store, NULL);
    json_t *entry, *shard;
    size_t index, position;
    json_array_foreach(jobs, index, entry) {
        Job job;
        if (!jobs_get(store, json_get_int(entry, "id"), &job, NULL) || !job.cancel_requested)
            continue;
        json_array_foreach(json_object_get(entry, "shards"), position, shard) {
            g_auto(GStrv) clusters = clusters_of(cluster, &job, shard);
            if (!is(shard, "new") && !is(shard, "ended") &&
                !slurm_cancel(json_get_text(shard, "name"), NULL, clusters, NULL))
                return;
        }
    }
}

void cluster_close(Cluster *cluster)
{
    cluster->closed = true;
    eventfd_write(cluster->closed_fd, 1);
    uv_timer_stop(&cluster->timer);
    if (cluster->call.kind != CALL_NONE)
        return;
    send_last_cancels(cluster);
    uv_close((uv_handle_t *)&cluster->timer, on_closed);
}

void cluster_wake(Cluster *cluster)
{
    uint64_t now = uv_now(cluster->timer.loop);
    uv_timer_start(&cluster->timer, pass, MAX(cluster->rested_ms, now) - now, 0);
}

void cluster_pause(Cluster *cluster, bool paused)
{
    cluster->paused = paused;
    cluster_wake(cluster);
}

int64_t cluster_count_running(const Cluster *cluster)
{
    return cluster->running;
}

const char *cluster_explain(const Cluster *cluster, int64_t job)
{
    g_autofree char *key = g_strdup_printf("%" PRId64, job);
    return json_get_text(cluster->whys, key);
}

static json_t *memory_of(const Cluster *cluster, const json_t *shard)
{
    return json_ensure_object(cluster->memory, json_get_text(shard, "name"));
}

static bool set_state(const Cluster *cluster, json_t *shard, const char *state, GError **error)
{
    json_set_text(shard, "state", state);
    json_object_del(memory_of(cluster, shard), "absent");
    return shards_save(cluster->store, shard, error);
}

/* Something has just changed, so the next listings come soon. */
static void poll_soon(Cluster *cluster)
{
    cluster->poll_ms = FIRST_POLL_MS;
    cluster->next_poll_ms = MIN(cluster->next_poll_ms, uv_now(cluster->timer.loop) + FIRST_POLL_MS);
}

/* For each cluster its jobs, or a string that says why it could not be asked. */
static json_t *list_clusters(char **clusters, int abandon_fd)
{
    json_t *listings = json_object();
    for (char **name = clusters; *name; name++) {
        g_autoptr(GError) error = NULL;
        json_t *jobs = slurm_list(*name, abandon_fd, &error);
        json_object_set_new(listings, *name, jobs ? jobs : json_text(error->message));
    }
    return listings;
}

static void make_call(uv_work_t *work)
{
    Cluster *cluster = work->data;
    Call *call = &cluster->call;
    if (call->kind == CALL_SUBMIT)
        call->id = slurm_submit(call->executor, call->env, json_get_text(call->shard, "name"), call->dir,
                                &call->error);
    else if (call->kind == CALL_CANCEL)
        slurm_cancel(json_get_text(call->shard, "name"), call->id, call->clusters, &call->error);
    else
        call->listings = list_clusters(call->clusters, cluster->closed_fd);
}

static bool fail_shard(const Cluster *cluster, json_t *shard, const char *message, GError **error);

static void absorb_call(Cluster *cluster, Call *call)
{
    if (call->kind == CALL_LIST) {
        const char *name;
        json_t *listing;
        cluster->listings = g_steal_pointer(&call->listings);
        json_object_clear(cluster->troubles);
        json_object_foreach(cluster->listings, name, listing)
            if (json_is_string(listing))
                json_object_set(cluster->troubles, name, listing);
        cluster->next_poll_ms = uv_now(cluster->timer.loop) + cluster->poll_ms;
        cluster->poll_ms = MIN(2 * cluster->poll_ms, (uint64_t)(cluster->config->poll_ns / MILLISECOND_NS));
        return;
    }
    poll_soon(cluster);
    if (call->kind == CALL_SUBMIT && g_error_matches(call->error, MATRIX_ERROR, ERROR_INPUT))
        fail_shard(cluster, call->shard, call->error->message, NULL);
    else if (call->kind == CALL_SUBMIT && call->error)
        json_set_text(memory_of(cluster, call->shard), "failure", call->error->message);
    /* If this cannot be stored, the name is found in a listing. */
    if (call->kind == CALL_SUBMIT && call->id) {
        json_set_text(call->shard, "cluster_id", call->id);
        set_state(cluster, call->shard, "sent", NULL);
    }
}

static void on_called(uv_work_t *work, int status)
{
    Cluster *cluster = work->data;
    Call *call = &cluster->call;
    if (!cluster->closed)
        absorb_call(cluster, call);
    json_decref(call->shard);
    json_decref(call->listings);
    g_strfreev(call->clusters);
    g_strfreev(call->env);
    g_free(call->dir);
    g_free(call->id);
    g_clear_error(&call->error);
    *call = (Call){ .kind = CALL_NONE };
    if (!cluster->closed && !cluster->listings)
        serve_backlog(cluster);
    (cluster->closed ? cluster_close : cluster_wake)(cluster);
}

static void start_call(Cluster *cluster, Call call)
{
    cluster->call = call;
    uv_queue_work(cluster->timer.loop, &cluster->work, make_call, on_called);
}

static bool end_shard(const Cluster *cluster, json_t *shard, json_t *ending, GError **error)
{
    json_object_set_new(shard, "ending", ending);
    return set_state(cluster, shard, "ended", error);
}

static bool fail_shard(const Cluster *cluster, json_t *shard, const char *message, GError **error)
{
    g_autofree char *log =
        folder_log_tail(cluster->config, json_get_int(shard, "job"), json_get_int(shard, "shard"));
    return end_shard(cluster, shard,
                     json_pack("{s{so so}}", "error", "message", json_text(message), "log", json_text(log)),
                     error);
}

/* Sets `*fresh` if there were records. The shard's row then shows its ending and its tally in the next pass.
 */
static bool read_journal(const Cluster *cluster, Job *job, json_t *shard, bool *fresh, GError **error)
{
    const Lifecycle *lifecycle = cluster->lifecycle;
    g_autofree char *dir = folder_of(cluster->config, job->id, json_get_int(shard, "shard"));
    g_autofree char *path = journal_path(dir, job->attempt);
    int64_t offset = json_get_int(shard, "journal_offset");
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) records = journal_read(path, &offset, INGEST_BYTES, &problem);
    /* The file system may be away for a while, but damage stays. */
    if (!records)
        return !strstr(problem->message, "is damaged") || fail_shard(cluster, shard, problem->message, error);
    if (!(*fresh = json_array_size(records) > 0))
        return true;
    g_autoptr(Secrets) secrets = folder_secrets(cluster->config, job->id);
    secrets_mask_json(secrets, records);
    if ((job->state == JOB_WAITING &&
         !lifecycle_move(lifecycle, job, (Move){ .to = JOB_MEASURING }, error)) ||
        !ingest_shard(lifecycle->store, job->id, json_get_int(shard, "shard"), records, offset, error))
        return false;
    lifecycle_relay(lifecycle, job, records);
    return true;
}

static bool end_without_result(const Cluster *cluster, json_t *shard, const json_t *entry, GError **error)
{
    static const char *const causes[][2] = {
        { "TIMEOUT", "reached its time limit: raise the executor's \"time\", or use more \"shards\"" },
        { "NODE_FAIL", "lost its node" },
        { "PREEMPTED", "was preempted" },
        { "OUT_OF_MEMORY", "ran out of memory: ask for more in the executor's \"options\"" },
    };
    const char *state = json_get_text_or(entry, "state", "forgotten"),
               *nodes = json_get_text_or(entry, "nodes", "");
    const char *cause =
        entry ? "ended without a result" : "is gone, and left no result: `sacct` may know why";
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        cause = streq(state, causes[i][0]) ? causes[i][1] : cause;
    g_autofree char *id = slurm_show_id(json_get_text_or(shard, "cluster_id", json_get_text(shard, "name")));
    g_autofree char *message = g_strdup_printf("Slurm job %s%s%s (%s) %s", id, *nodes ? " on " : "", nodes,
                                               state, streq(state, "CANCELLED") ? "was cancelled" : cause);
    return streq(state, "CANCELLED")
               ? end_shard(cluster, shard, json_pack("{ss}", "cancelled", message), error)
               : fail_shard(cluster, shard, message, error);
}

/* People and sites rename jobs. Ids are reused, but not in the same folder. */
static const json_t *find_entry(const json_t *listing, const json_t *shard, const char *dir)
{
    json_t *entry = json_object_get(listing, json_get_text(shard, "name")), *other;
    const char *name;
    json_object_foreach(entry ? NULL : (json_t *)listing, name, other)
        if (streq(json_get_text(other, "id"), json_get_text(shard, "cluster_id")) &&
            streq(json_get_text(other, "dir"), dir))
            return other;
    return entry;
}

/* Returns whether the listings settle it: they have the shard, or none of its clusters failed to answer. */
static bool look_up(const Cluster *cluster, const Job *job, const json_t *shard, const char *dir,
                    const json_t **entry)
{
    g_auto(GStrv) clusters = clusters_of(cluster, job, shard);
    bool all_answered = true;
    for (char **name = clusters; *name; name++) {
        const json_t *listing = json_object_get(cluster->listings, *name);
        all_answered = all_answered && json_is_object(listing);
        *entry = find_entry(listing, shard, dir);
        if (*entry)
            return true;
    }
    return all_answered;
}

static bool reconcile(Cluster *cluster, const Job *job, json_t *shard, GError **error)
{
    g_autofree char *dir = folder_of(cluster->config, job->id, json_get_int(shard, "shard"));
    const json_t *entry = NULL;
    if (!look_up(cluster, job, shard, dir, &entry))
        return true;
    json_t *memory = memory_of(cluster, shard);
    json_object_del(memory, "obstacle");
    json_object_set_new(memory, "entry", entry ? json_deep_copy(entry) : json_null());
    if (entry && !streq(json_get_text(shard, "cluster_id"), json_get_text(entry, "id"))) {
        json_set_text(shard, "cluster_id", json_get_text(entry, "id"));
        json_object_del(memory, "failure");
        if (!set_state(cluster, shard, "sent", error))
            return false;
    }
    if (entry && !slurm_state_is_final(json_get_text(entry, "state"))) {
        json_object_del(memory, "absent");
        json_object_del(memory, "cancelled");
        return true;
    }
    g_autofree char *description = g_build_filename(dir, "job.json", NULL);
    if (access(description, R_OK) < 0 && !job->cancel_requested)
        return json_object_set_new(memory, "obstacle",
                                   json_sprintf("cannot read %s: %s", description, g_strerror(errno))) == 0;
    int64_t now = (int64_t)uv_now(cluster->timer.loop);
    if (!json_get_int(memory, "absent"))
        json_set_int(memory, "absent_since", now);
    json_set_int(memory, "absent", json_get_int(memory, "absent") + 1);
    if (json_get_int(memory, "absent") < LISTINGS_TO_BELIEVE) {
        poll_soon(cluster);
        return true;
    }
    if (streq(json_get_text(entry, "state"), "COMPLETED") && !job->cancel_requested &&
        now - json_get_int(memory, "absent_since") < LATEST_FILE_MS)
        return true;
    if (is(shard, "sent") || job->cancel_requested)
        return end_without_result(cluster, shard, entry, error);
    const char *failure = json_get_text(memory, "failure");
    return failure && !slurm_failure_is_passing(failure) ? fail_shard(cluster, shard, failure, error)
                                                         : set_state(cluster, shard, "new", error);
}

static bool send_shard(Cluster *cluster, const Job *job, json_t *shard, size_t shards, GError **error)
{
    const json_t *executor = json_object_get(cluster->config->executors, job->executor);
    if (!executor)
        return fail_shard(cluster, shard, "its executor is no longer in the daemon's config", error);
    g_autoptr(GError) problem = NULL;
    bool has_room = disk_check_executor(cluster->config, job->executor, &problem);
    json_set_text(memory_of(cluster, shard), "obstacle", problem ? problem->message : NULL);
    if (!has_room)
        return true;
    g_autoptr(Submission) published = jobs_submission(cluster->store, job->id, error);
    if (!published)
        return false;
    g_autoptr(Submission) submission = folder_submission(cluster->config, job->id, published, &problem);
    int64_t number = json_get_int(shard, "shard");
    if (!submission ||
        !folder_prepare_shard(cluster->config, job, submission, number, (int64_t)shards, &problem))
        return fail_shard(cluster, shard, problem->message, error);
    if (!set_state(cluster, shard, "sending", error))
        return false;
    start_call(cluster, (Call){ CALL_SUBMIT, json_deep_copy(shard), .executor = executor,
                                .env = vault_environment(cluster->config, submission),
                                .dir = folder_of(cluster->config, job->id, number) });
    return true;
}

/* Whether a shard is due for sbatch or scancel. */
static bool needs_call(const Cluster *cluster, const Job *job, const json_t *shard)
{
    return job->cancel_requested
               ? !is(shard, "ended") && !json_get_bool(memory_of(cluster, shard), "cancelled")
               : is(shard, "new") && !cluster->paused;
}

static bool advance_shard(Cluster *cluster, Job *job, json_t *shard, size_t shards, GError **error)
{
    bool idle = cluster->call.kind == CALL_NONE, fresh = false;
    if (is(shard, "new") && job->cancel_requested)
        return end_shard(cluster, shard, json_object(), error);
    if (is(shard, "new"))
        return !idle || !needs_call(cluster, job, shard) || send_shard(cluster, job, shard, shards, error);
    if (is(shard, "ended"))
        return true;
    if (!read_journal(cluster, job, shard, &fresh, error))
        return false;
    cluster->busy = cluster->busy || fresh;
    if (fresh)
        json_object_update_new(memory_of(cluster, shard),
                               json_pack("{sn sn sn}", "absent", "entry", "obstacle"));
    if (cluster->listings && !fresh && !is(shard, "ended") && !reconcile(cluster, job, shard, error))
        return false;
    if (idle && job->cancel_requested && needs_call(cluster, job, shard)) {
        json_object_set_new(memory_of(cluster, shard), "cancelled", json_true());
        const char *id = json_get_text(json_object_get(memory_of(cluster, shard), "entry"), "id");
        start_call(cluster, (Call){ CALL_CANCEL, .shard = json_deep_copy(shard), .id = g_strdup(id),
                                    .clusters = clusters_of(cluster, job, shard) });
    }
    return true;
}

static bool conclude(Cluster *cluster, Job *job, const json_t *shards, GError **error)
{
    for (size_t i = 0; i < json_array_size(shards); i++)
        json_object_del(cluster->memory, json_get_text(json_array_get(shards, i), "name"));
    cluster->ended(cluster->data);
    return merge_shards(cluster->lifecycle, job, shards, error);
}

static char *explain_shard(const Cluster *cluster, const Job *job, const json_t *shard)
{
    const json_t *memory = memory_of(cluster, shard), *entry = json_object_get(memory, "entry");
    if (is(shard, "ended"))
        return NULL;
    if (json_get_text(memory, "obstacle"))
        return g_strdup(json_get_text(memory, "obstacle"));
    g_auto(GStrv) clusters = clusters_of(cluster, job, shard);
    for (char **name = clusters; *name && !is(shard, "new"); name++)
        if (json_get_text(cluster->troubles, *name))
            return g_strconcat("Slurm cannot be asked: ", json_get_text(cluster->troubles, *name), NULL);
    if (!is(shard, "sent"))
        return g_strdup(cluster->paused && is(shard, "new") ? "the queue is paused"
                                                            : json_get_text(memory, "failure"));
    if (!streq(json_get_text(entry, "state"), "PENDING"))
        return NULL;
    const char *reason = json_get_text(entry, "reason");
    bool known = !streq(reason, "None");
    g_autofree char *id = slurm_show_id(json_get_text(entry, "id"));
    return g_strdup_printf("Slurm job %s is pending%s%s", id, known ? ": " : "", known ? reason : "");
}

static bool add_shards(Cluster *cluster, Job *job, GError **error)
{
    g_autoptr(Submission) published = jobs_submission(cluster->store, job->id, error);
    if (!published)
        return false;
    g_autoptr(GError) problem = NULL;
    g_autoptr(Spec) spec = folder_spec(cluster->config, job->id, published, &problem);
    cluster->busy = true;
    if (!spec)
        return lifecycle_fail(cluster->lifecycle, job, problem->message, NULL, error);
    return shards_add(cluster->store, job->id, spec->shards, job->journal_offset, error);
}

static void note_clusters(Cluster *cluster, const Job *job, const json_t *shard)
{
    g_auto(GStrv) clusters = clusters_of(cluster, job, shard);
    for (char **name = clusters; *name; name++)
        json_object_set_new(cluster->in_use, *name, json_true());
}

/* Where a job stands after its turn. */
typedef struct {
    bool running;  /* Slurm has, or may have, one of its shards */
    bool deferred; /* it needs a command, and another is running */
} Standing;

static bool advance_job(Cluster *cluster, int64_t id, json_t *shards, const json_t *old_whys,
                        Standing *standing, GError **error)
{
    Job job;
    json_t *shard;
    if (!jobs_get(cluster->store, id, &job, error))
        return false;
    if (json_array_size(shards) == 0)
        return add_shards(cluster, &job, error);
    size_t index, ended = 0;
    g_autofree char *why = NULL;
    json_array_foreach(shards, index, shard) {
        if (!advance_shard(cluster, &job, shard, json_array_size(shards), error))
            return false;
        ended += is(shard, "ended");
        if (is(shard, "sent") || is(shard, "sending")) {
            standing->running = true;
            note_clusters(cluster, &job, shard);
        }
        standing->deferred |= cluster->call.kind != CALL_NONE && needs_call(cluster, &job, shard);
        why = why ? why : explain_shard(cluster, &job, shard);
    }
    g_autofree char *key = g_strdup_printf("%" PRId64, job.id);
    bool is_news = why && !streq(why, json_get_text(old_whys, key));
    json_set_text(cluster->whys, key, why);
    if (is_news)
        lifecycle_announce(cluster->lifecycle, &job, why);
    return ended < json_array_size(shards) || conclude(cluster, &job, shards, error);
}

/* Starts the next command that the last pass could not. What fails here is left to the next pass. */
static void serve_backlog(Cluster *cluster)
{
    while (cluster->call.kind == CALL_NONE && !g_queue_is_empty(&cluster->backlog)) {
        int64_t id = (int64_t)GPOINTER_TO_SIZE(g_queue_peek_head(&cluster->backlog));
        g_autoptr(json_t) shards = shards_of(cluster->store, id, NULL);
        Standing standing = { 0 };
        if (!shards || !advance_job(cluster, id, shards, cluster->whys, &standing, NULL) ||
            !standing.deferred)
            g_queue_pop_head(&cluster->backlog);
        /* Only a pass counts them, but `pause --wait` must not find none meanwhile. */
        if (standing.running && !cluster->running)
            cluster->running = 1;
    }
}

static void pass(uv_timer_t *timer)
{
    Cluster *cluster = (Cluster *)timer;
    int64_t started_ns = monotonic_ns();
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) jobs = shards_list(cluster->store, cluster->after, &error);
    g_autoptr(json_t) old_whys = cluster->whys;
    cluster->whys = json_object();
    json_object_clear(cluster->in_use);
    cluster->running = 0;
    cluster->busy = false;
    g_queue_clear(&cluster->backlog);
    for (size_t i = 0; !error && i < json_array_size(jobs); i++) {
        int64_t id = json_get_int(json_array_get(jobs, i), "id");
        json_t *shards = json_object_get(json_array_get(jobs, i), "shards");
        Standing standing = { 0 };
        if (advance_job(cluster, id, shards, old_whys, &standing, &error) && standing.deferred)
            g_queue_push_tail(&cluster->backlog, GSIZE_TO_POINTER(id));
        cluster->running += standing.running;
    }
    json_decref(g_steal_pointer(&cluster->listings));
    if (error)
        daemon_log("%s", error->message);
    if (cluster->running && cluster->call.kind == CALL_NONE && uv_now(timer->loop) >= cluster->next_poll_ms) {
        g_autofree const char **names = json_keys(cluster->in_use);
        start_call(cluster, (Call){ .kind = CALL_LIST, .clusters = g_strdupv((char **)names) });
    }
    uint64_t took_ms = (uint64_t)((monotonic_ns() - started_ns) / MILLISECOND_NS);
    uint64_t rest_ms = CLAMP(REST_FACTOR * took_ms, 1, FOLLOW_MS);
    uv_update_time(timer->loop);
    cluster->rested_ms = uv_now(timer->loop) + rest_ms;
    if (error || json_array_size(jobs))
        uv_timer_start(timer, pass, error ? 10 * FOLLOW_MS : cluster->busy ? rest_ms : FOLLOW_MS, 0);
}
