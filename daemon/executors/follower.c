#include "daemon/executors/follower.h"

#include "daemon/executors/folder.h"
#include "daemon/store/ingest.h"
#include "schema/journal.h"

/* A batch is little enough that storing it does not keep clients waiting. */
enum { BATCH_BYTES = 128 << 10, LOCAL_MS = 200, SHARD_MS = 500, RETRY_MS = 2000 };

/* The errand's, while there is one. */
typedef struct {
    int64_t began_ns, offset;
    json_t *records;
    Ending *ending;
    GError *error;
} Batch;

struct Follower {
    uv_timer_t timer;
    Errand *errand;
    Stage *stage;
    const Config *config;
    Job job; /* as it was at first */
    bool is_shard;
    int64_t shard;
    Secrets *secrets;
    Batch batch;
    JournalState state;
    int64_t read_ns, wanted_ns; /* all that was written before the first is stored */
    char *obstacle;
    void (*on_news)(void *data);
    void *data;
};

static void batch_clear(Batch *batch)
{
    json_decref(batch->records);
    ending_free(batch->ending);
    g_clear_error(&batch->error);
    *batch = (Batch){ 0 };
}

static bool has_type(const json_t *record, const char *type)
{
    return streq(json_get_text(record, "type"), type);
}

/* A node that builds goes on to measure, unless the build fails. */
static void find_ending(const Follower *follower, Batch *batch, const char *path)
{
    for (size_t i = 0; !batch->ending && !batch->error && i < json_array_size(batch->records); i++) {
        const json_t *record = json_array_get(batch->records, i);
        if (!has_type(record, "end"))
            continue;
        g_autoptr(Ending) ending = ending_from_json(record, NULL);
        if (!ending)
            g_set_error(&batch->error, JOURNAL_DAMAGED, 0, "%s is damaged: its end makes no sense", path);
        else if (!follower->is_shard || ending->error || streq(ending->stage, "measure"))
            batch->ending = g_steal_pointer(&ending);
    }
}

static void read_batch(void *data)
{
    Follower *follower = data;
    Batch *batch = &follower->batch;
    g_autofree char *dir = folder_of(follower->config, follower->job.id, follower->shard);
    g_autofree char *path = journal_path(dir, follower->job.attempt);
    g_autofree char *description = g_build_filename(dir, JOB_DESCRIPTION, NULL);
    batch->records = journal_read(path, &batch->offset, BATCH_BYTES, &batch->error);
    if (json_array_size(batch->records)) {
        g_autoptr(Secrets) recalled =
            follower->secrets ? NULL : folder_secrets(follower->config, follower->job.id);
        secrets_mask_json(recalled ? recalled : follower->secrets, batch->records);
        find_ending(follower, batch, path);
    } else if (batch->records && follower->is_shard && access(description, R_OK) < 0) {
        /* A journal that is missing may not have begun, or its whole file system may be away. */
        fail_errno(&batch->error, "read", description);
    }
}

static bool store_batch(Follower *follower, Batch *batch, GError **error)
{
    const QueueContext *context = follower->stage->context;
    Job *job = &follower->stage->job;
    if (job->state == JOB_WAITING && !lifecycle_move(context, job, (Move){ .to = JOB_MEASURING }, error))
        return false;
    bool stored =
        follower->is_shard
            ? ingest_shard(context->store, job->id, follower->shard, batch->records, batch->offset, error)
            : ingest_records(context->store, job->id, batch->records, batch->offset, error);
    if (!stored)
        return false;
    follower->state.offset = batch->offset;
    if (!follower->state.ending)
        follower->state.ending = g_steal_pointer(&batch->ending);
    for (size_t i = 0; i < json_array_size(batch->records); i++) {
        const json_t *record = json_array_get(batch->records, i);
        if (has_type(record, "busy"))
            follower->stage->busy = true;
        if (has_type(record, "progress"))
            lifecycle_announce(context, job, json_get_text(record, "text"));
    }
    return true;
}

static void note_damage(JournalState *state, const char *message)
{
    ending_free(state->ending);
    state->ending = ending_of_failure(message);
    state->is_damaged = true;
}

static void start_reading(uv_timer_t *timer);

static void on_batch_read(void *data)
{
    Follower *follower = data;
    JournalState *state = &follower->state;
    Batch *batch = &follower->batch;
    bool is_news = state->unstored || follower->wanted_ns > follower->read_ns;
    uint64_t delay_ms = follower->is_shard ? SHARD_MS : LOCAL_MS;
    g_clear_error(&state->unstored);
    set_text(&follower->obstacle, NULL);
    /* A shared file system may be away for a while, but damage stays. */
    if (batch->error && follower->job.executor && batch->error->domain != JOURNAL_DAMAGED) {
        set_text(&follower->obstacle, batch->error->message);
    } else if (batch->error) {
        note_damage(state, batch->error->message);
        is_news = true;
    } else if (json_array_size(batch->records)) {
        delay_ms = store_batch(follower, batch, &state->unstored) ? 0 : RETRY_MS;
        is_news = true;
    } else {
        follower->read_ns = batch->began_ns;
        if (follower->wanted_ns > follower->read_ns)
            delay_ms = 0;
    }
    batch_clear(batch);
    if (!state->is_damaged && !(follower->is_shard && state->ending))
        uv_timer_start(&follower->timer, start_reading, delay_ms, 0);
    if (is_news)
        follower->on_news(follower->data);
}

static void start_reading(uv_timer_t *timer)
{
    Follower *follower = (Follower *)timer;
    follower->batch = (Batch){ .began_ns = monotonic_ns(), .offset = follower->state.offset };
    errand_start(&follower->errand, timer->loop, follower->job.executor, read_batch, on_batch_read, follower);
}

Follower *follower_new(Stage *stage, const Shard *shard, Secrets *secrets, void (*on_news)(void *data),
                       void *data)
{
    Follower *follower = g_new(Follower, 1);
    *follower = (Follower){ .stage = stage,
                            .config = stage->config,
                            .job = stage->job,
                            .is_shard = shard != NULL,
                            .shard = shard ? shard->number : 0,
                            .secrets = secrets,
                            .state.offset = shard ? shard->journal_offset : stage->job.journal_offset,
                            .on_news = on_news,
                            .data = data };
    uv_timer_init(stage->context->loop, &follower->timer);
    uv_timer_start(&follower->timer, start_reading, 0, 0);
    return follower;
}

static void on_closed(uv_handle_t *timer)
{
    Follower *follower = (Follower *)timer;
    batch_clear(&follower->batch);
    secrets_free(follower->secrets);
    ending_free(follower->state.ending);
    g_clear_error(&follower->state.unstored);
    g_free(follower->obstacle);
    g_free(follower);
}

static void close_timer(void *follower)
{
    uv_close(follower, on_closed);
}

void follower_free(Follower *follower)
{
    if (follower)
        errand_abandon(follower->errand, close_timer, follower);
}

const JournalState *follower_state(const Follower *follower)
{
    return &follower->state;
}

bool follower_catch_up(Follower *follower, int64_t moment_ns)
{
    if (follower->state.is_damaged || follower->read_ns >= moment_ns)
        return true;
    if (moment_ns > follower->wanted_ns && !follower->errand)
        uv_timer_start(&follower->timer, start_reading, 0, 0);
    follower->wanted_ns = moment_ns;
    return false;
}

const char *follower_obstacle(const Follower *follower)
{
    return errand_is_stalled(follower->errand) ? FOLDER_STALLED : follower->obstacle;
}
