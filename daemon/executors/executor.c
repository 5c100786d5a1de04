#include "daemon/executors/executor.h"

#include "daemon/executors/folder.h"

static bool configure_one(Config *config, const Node *name, const Node *map, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    const ExecutorKind *named = NULL;
    for (const ExecutorKind *const *kind = config->kinds; *kind; kind++) {
        if ((*kind)->configure)
            g_ptr_array_add(keys, (void *)(*kind)->name);
        if (node_get(map, (*kind)->name))
            named = *kind;
    }
    g_ptr_array_add(keys, NULL);
    g_autofree char *choices = g_strjoinv("\" or \"", (char **)keys->pdata);
    if (streq(name->text, "local"))
        return node_fail(name, error, "\"local\" means this host: choose another name");
    if (!node_check_map(map, (const char *const *)keys->pdata, error))
        return false;
    if (!named || map->keys->len > 1)
        return node_fail(name, error, "\"%s\" needs \"%s\", with its settings", name->text, choices);
    Executor *executor = g_new(Executor, 1);
    *executor = (Executor){ .name = name->text, .kind = named, .cache_dir = config->cache_dir };
    g_ptr_array_add(config->executors, executor);
    return named->configure(executor, &(Fields){ NULL, config->strings }, node_get(map, named->name), error);
}

bool executors_configure(Config *config, const ExecutorKind *const *kinds, GError **error)
{
    config->kinds = kinds;
    config->host = config->unlisted = (Executor){ .kind = kinds[0], .cache_dir = config->cache_dir };
    /* A cluster may still have the job, so it goes to the first remote kind. */
    for (const ExecutorKind *const *kind = kinds; *kind; kind++)
        if ((*kind)->is_remote && !config->unlisted.kind->is_remote)
            config->unlisted.kind = *kind;
    const Node *map = config->document ? node_get(document_root(config->document), "executors") : NULL;
    if (!node_check_map(map, NULL, error))
        return false;
    if (!map || node_is_null(map))
        return true;
    for (guint i = 0; i < map->keys->len; i++)
        if (!configure_one(config, map->keys->pdata[i], map->items->pdata[i], error))
            return false;
    return true;
}

Stage *stage_new(const QueueContext *context, const Job *job, Lease *lease)
{
    Stage *stage = g_new(Stage, 1);
    *stage = (Stage){ .context = context, .config = context->config, .job = *job, .lease = lease };
    return stage;
}

static void destroy(void *data)
{
    Stage *stage = data;
    failure_free(stage->failure);
    g_free(stage->log);
    g_free(stage);
}

void stage_free(void *data)
{
    Stage *stage = data;
    if (stage->kind)
        stage->kind->release(stage);
    lease_release(stage->lease);
    errand_abandon(stage->errand, destroy, stage);
}

void stage_end(Stage *stage, StageState state, const Failure *failure)
{
    stage->state = state;
    stage->failure = failure ? failure_copy(failure) : failure_new();
    stage->context->wake(stage->context->queue);
}

void stage_end_with(Stage *stage, StageState state, const char *message)
{
    stage_end(stage, state, NULL);
    stage->failure->message = g_strdup(message);
}

bool stage_prepare_lease(Stage *stage)
{
    Readiness readiness = stage->lease ? lease_prepare(stage->lease, stage->job.attempt) : LEASE_READY;
    stage->is_preparing = readiness == LEASE_PREPARING;
    if (readiness == LEASE_READY || readiness == LEASE_PREPARING)
        return readiness == LEASE_READY;
    stage_end_with(stage, readiness == LEASE_REFUSED ? STAGE_FAILED : STAGE_INTERRUPTED,
                   lease_trouble(stage->lease));
    return false;
}

void stage_cancel(Stage *stage)
{
    stage->job.cancel_requested = true;
    stage->kind->cancel(stage);
}

static void read_log(void *data)
{
    Stage *stage = data;
    stage->log = folder_log_tail(stage->config, stage->job.id, 0);
}

static void on_log_read(void *data)
{
    Stage *stage = data;
    stage->context->wake(stage->context->queue);
}

bool stage_fetch_log(Stage *stage)
{
    if (stage->errand)
        return errand_is_stalled(stage->errand);
    if (stage->log)
        return true;
    errand_start(&stage->errand, stage->context->loop, stage->job.executor, read_log, on_log_read, stage);
    return false;
}
