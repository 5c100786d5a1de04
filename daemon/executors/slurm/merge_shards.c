#include "daemon/executors/slurm/merge_shards.h"

#include "daemon/executors/folder.h"
#include "daemon/stats/gate.h"
#include "daemon/store/ingest.h"

static bool decide_gate(Store *store, const Job *job, const Spec *spec, const json_t *shards, GError **error)
{
    GateTally tally = { 0 };
    for (size_t i = 0; i < json_array_size(shards); i++)
        gate_add_share(&tally, json_object_get(json_array_get(shards, i), "tally"));
    json_t *reasons = json_array();
    Gate gate = gate_decide(&tally, spec, reasons);
    g_autoptr(json_t) records =
        json_pack("[{ss ss so}]", "type", "gate", "gate", gate_names[gate], "reasons", reasons);
    return ingest_records(store, job->id, records, job->journal_offset, error);
}

/* A glob of `cases` that no shard of a harness found a case for, or NULL. */
static const char *unmatched_glob(const json_t *shards)
{
    const char *glob;
    json_t *unused;
    json_object_foreach(json_object_get(json_object_get(json_array_get(shards, 0), "tally"), "unmatched"),
                        glob, unused) {
        size_t count = 0;
        for (size_t i = 0; i < json_array_size(shards); i++)
            count += json_get_bool(
                json_object_get(json_object_get(json_array_get(shards, i), "tally"), "unmatched"), glob);
        if (count == json_array_size(shards))
            return glob;
    }
    return NULL;
}

bool merge_shards(const Lifecycle *lifecycle, Job *job, const json_t *shards, GError **error)
{
    Move change = { .to = job->cancel_requested ? JOB_CANCELLED : JOB_DONE };
    const json_t *shard;
    size_t index;
    json_array_foreach(shards, index, shard) {
        const json_t *ending = json_object_get(shard, "ending"), *failure = json_object_get(ending, "error");
        if (change.to == JOB_DONE && failure)
            change =
                (Move){ .to = JOB_FAILED, .reason = json_get_text(failure, "message"), .error = failure };
        else if (change.to == JOB_DONE && json_get_text(ending, "cancelled"))
            change = (Move){ .to = JOB_CANCELLED, .reason = json_get_text(ending, "cancelled") };
        folder_merge_shard(lifecycle->config, job->id, json_get_int(shard, "shard"));
    }
    g_autofree char *message =
        unmatched_glob(shards) ? g_strdup_printf("no case matches \"%s\"", unmatched_glob(shards)) : NULL;
    if (change.to == JOB_DONE && message)
        return lifecycle_fail(lifecycle, job, message, NULL, error);
    if (change.to != JOB_DONE)
        return lifecycle_move(lifecycle, job, change, error);
    g_autoptr(Submission) published = jobs_submission(lifecycle->store, job->id, error);
    if (!published)
        return false;
    g_autoptr(GError) problem = NULL;
    g_autoptr(Spec) spec = folder_spec(lifecycle->config, job->id, published, &problem);
    if (!spec)
        return lifecycle_fail(lifecycle, job, problem->message, NULL, error);
    return decide_gate(lifecycle->store, job, spec, shards, error) &&
           lifecycle_move(lifecycle, job, change, error);
}
