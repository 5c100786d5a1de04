#include "daemon/executors/slurm/merge_shards.h"

#include "daemon/stats/gate.h"
#include "daemon/store/ingest.h"
#include "daemon/store/shards.h"

/* A glob of `cases` that no shard of a harness found a case for, or NULL. */
static const char *unmatched_glob(const GPtrArray *shards)
{
    const char *glob;
    json_t *unused;
    json_object_foreach(json_object_get(((const Shard *)shards->pdata[0])->tally, "unmatched"), glob,
                        unused) {
        guint count = 0;
        EACH(const Shard, shard, shards)
            count += json_get_bool(json_object_get(shard->tally, "unmatched"), glob);
        if (count == shards->len)
            return glob;
    }
    return NULL;
}

bool merge_shards(Stage *stage, const Spec *spec, GError **error)
{
    Store *store = stage->context->store;
    g_autoptr(GPtrArray) shards = shards_of(store, stage->job.id, error);
    if (!shards)
        return false;
    const char *glob = unmatched_glob(shards);
    if (glob) {
        g_autofree char *message = g_strdup_printf("no case matches \"%s\"", glob);
        stage_end_with(stage, STAGE_FAILED, message);
        return true;
    }
    GateTally tally = { 0 };
    EACH(const Shard, shard, shards) {
        g_autoptr(GateShare) share = gate_share_from_json(shard->tally, NULL);
        if (share)
            gate_add_shard(&tally, share);
    }
    g_autoptr(GPtrArray) texts = texts_new();
    Gate gate = gate_of_tally(&tally, spec, texts);
    json_t *reasons = json_texts(texts);
    g_autoptr(json_t) records =
        json_pack("[{ss ss so}]", "type", "gate", "gate", gate_names[gate], "reasons", reasons);
    if (!ingest_records(store, stage->job.id, records, stage->job.journal_offset, error))
        return false;
    stage_end(stage, STAGE_DONE, NULL);
    return true;
}
