#include "daemon/runner/job/attempt.h"

#include "schema/util/fs.h"
#include "schema/util/text.h"

Attempt *attempt_load(const char *dir, GError **error)
{
    g_autoptr(Attempt) attempt = g_new0(Attempt, 1);
    attempt->dir = g_canonicalize_filename(dir, NULL);
    attempt->variants = g_ptr_array_new_with_free_func((GDestroyNotify)placed_variant_free);
    attempt->started_ns = g_get_real_time() * MICROSECOND_NS;
    attempt->failure = json_object();
    attempt->notes = json_array();
    attempt->self_checks = json_object();
    attempt->job = job_folder_read(attempt->dir, error);
    if (!attempt->job)
        return NULL;
    attempt->submission = attempt->job->submission;
    attempt->gpus = attempt->submission->gpus;
    attempt->gpu = attempt->job->gpu;
    attempt->seed = (uint32_t)attempt->job->seed;
    attempt->shard = (guint)attempt->job->shard;
    attempt->shards = (guint)MAX(attempt->job->shards, 1);
    attempt->site = attempt->shards > 1 ? json_object() : NULL;
    fs_make_dir(attempt->job->cache, NULL);
    /* Tools and the kernel give paths without links, and those are compared with the cache entries'. */
    g_autofree char *real_cache = realpath(attempt->job->cache, NULL);
    if (real_cache)
        set_text(&attempt->job->cache, real_cache);
    attempt->cache_dir = attempt->job->cache;
    attempt->journal_path = journal_path(attempt->dir, attempt->job->attempt);
    attempt->log_path = g_build_filename(attempt->dir, "log", NULL);
    attempt->files_dir = g_build_filename(attempt->dir, "files", NULL);
    attempt->scratch_dir = g_build_filename(attempt->dir, "scratch", NULL);
    attempt->exchange_dir = g_build_filename(attempt->dir, "exchange", NULL);
    if (!(attempt->full_disk = full_disk_new(attempt->dir, attempt->cache_dir, error)) ||
        !(attempt->spec = spec_load(attempt->submission, error)))
        return NULL;
    for (guint i = 0; i < attempt->spec->variants->len; i++) {
        PlacedVariant *placed = placed_variant_new(attempt, i, error);
        if (!placed)
            return NULL;
        g_ptr_array_add(attempt->variants, placed);
    }
    return g_steal_pointer(&attempt);
}

void attempt_free(Attempt *attempt)
{
    if (!attempt)
        return;
    journal_free(attempt->journal);
    g_ptr_array_unref(attempt->variants);
    full_disk_free(attempt->full_disk);
    spec_free(attempt->spec);
    job_description_free(attempt->job);
    json_decref(attempt->failure);
    json_decref(attempt->notes);
    card_free(attempt->card);
    json_decref(attempt->self_checks);
    json_decref(attempt->site);
    g_free(attempt->journal_path);
    g_free(attempt->log_path);
    g_free(attempt->files_dir);
    g_free(attempt->scratch_dir);
    g_free(attempt->exchange_dir);
    json_decref(attempt->unmatched);
    g_free(attempt->dir);
    g_free(attempt);
}

void attempt_progress(Attempt *attempt, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *now = text_time(time(NULL));
    fprintf(stderr, "== %s %s\n", now, text);
    journal_write(attempt->journal, "progress", json_pack("{so}", "text", json_text(text)));
}

void attempt_record_environment(const Attempt *attempt, const PlacedVariant *placed, json_t *facts)
{
    static const char *const local[] = { "host", "cpu", "kernel", "gpu", "slurm" };
    for (size_t i = 0; !placed && i < G_N_ELEMENTS(local); i++)
        if (json_object_get(facts, local[i]))
            json_object_set(attempt->site, local[i], json_object_get(facts, local[i]));
    journal_write(attempt->journal, "environment",
                  json_pack("{ss* so}", "variant", placed ? placed->variant->name : NULL, "facts", facts));
}

void attempt_record_finding(const Attempt *attempt, const char *member, json_t *value)
{
    journal_write(attempt->journal, "findings", json_pack("{s{so}}", "members", member, value));
}

void attempt_note(Attempt *attempt, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *note = g_strdup_vprintf(format, args);
    va_end(args);
    if (json_append_once(attempt->notes, note))
        attempt_record_finding(attempt, "notes", json_incref(attempt->notes));
}

void attempt_enter_busy_phase(Attempt *attempt)
{
    journal_write(attempt->journal, "busy", json_object());
}

char *attempt_log_tail(const Attempt *attempt, int64_t log_offset)
{
    enum { LINES = 25 };
    return fs_tail(attempt->log_path, log_offset, LINES);
}

void attempt_blame(Attempt *attempt, const char *step, const PlacedVariant *placed, int64_t log_offset)
{
    g_autofree char *tail = attempt_log_tail(attempt, log_offset);
    json_set_text(attempt->failure, "step", step);
    json_set_text(attempt->failure, "variant", placed->variant->name);
    json_set_text(attempt->failure, "log", tail);
}
