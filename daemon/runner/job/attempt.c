#include "daemon/runner/job/attempt.h"

#include "schema/util/fs.h"
#include "schema/util/text.h"

Run *run_load(const char *dir, GError **error)
{
    g_autoptr(Run) run = g_new0(Run, 1);
    run->dir = g_canonicalize_filename(dir, NULL);
    run->sides = g_ptr_array_new_with_free_func((GDestroyNotify)side_free);
    run->started_ns = g_get_real_time() * MICROSECOND_NS;
    run->failure = json_object();
    run->notes = json_array();
    run->self_checks = json_object();
    g_autofree char *path = g_build_filename(run->dir, "job.json", NULL);
    if (!(run->job = json_read_file(path, error)))
        return NULL;
    run->submission = json_object_get(run->job, "submission");
    run->gpus = json_object_get(run->submission, "gpus");
    run->gpu = json_get_text(run->job, "gpu");
    run->cache_dir = json_get_text(run->job, "cache");
    run->seed = (uint32_t)json_get_int(run->job, "seed");
    run->shard = (guint)json_get_int(run->job, "shard");
    run->shards = (guint)MAX(json_get_int(run->job, "shards"), 1);
    run->site = run->shards > 1 ? json_object() : NULL;
    if (json_get_int(run->job, "format") != JOURNAL_FORMAT || !run->cache_dir)
        return fail_null(error, ERROR_FAILED,
                         "%s was written by another version of matrixd: restart the daemon", path);
    fs_make_dir(run->cache_dir, NULL);
    /* Tools and the kernel give paths without links, and those are compared with the slots'. */
    g_autofree char *real_cache = realpath(run->cache_dir, NULL);
    if (real_cache)
        json_set_text(run->job, "cache", real_cache);
    run->cache_dir = json_get_text(run->job, "cache");
    run->journal_path = journal_path(run->dir, json_get_int(run->job, "attempt"));
    run->log_path = g_build_filename(run->dir, "log", NULL);
    run->files_dir = g_build_filename(run->dir, "files", NULL);
    run->scratch_dir = g_build_filename(run->dir, "scratch", NULL);
    run->exchange_dir = g_build_filename(run->dir, "exchange", NULL);
    if (!(run->room = room_new(run->dir, run->cache_dir, error)) ||
        !(run->spec = spec_load(run->submission, error)))
        return NULL;
    for (guint i = 0; i < run->spec->variants->len; i++) {
        Side *side = side_new(run, i, error);
        if (!side)
            return NULL;
        g_ptr_array_add(run->sides, side);
    }
    return g_steal_pointer(&run);
}

void run_free(Run *run)
{
    if (!run)
        return;
    journal_free(run->journal);
    g_ptr_array_unref(run->sides);
    room_free(run->room);
    spec_free(run->spec);
    json_decref(run->job);
    json_decref(run->failure);
    json_decref(run->notes);
    json_decref(run->card);
    json_decref(run->self_checks);
    json_decref(run->site);
    g_free(run->journal_path);
    g_free(run->log_path);
    g_free(run->files_dir);
    g_free(run->scratch_dir);
    g_free(run->exchange_dir);
    json_decref(run->unmatched);
    g_free(run->dir);
    g_free(run);
}

void run_progress(Run *run, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *now = text_time(time(NULL));
    fprintf(stderr, "== %s %s\n", now, text);
    journal_write(run->journal, "progress", json_pack("{so}", "text", json_text(text)));
}

void run_record_environment(const Run *run, const Side *side, json_t *facts)
{
    static const char *const local[] = { "host", "cpu", "kernel", "gpu", "slurm" };
    for (size_t i = 0; !side && i < G_N_ELEMENTS(local); i++)
        if (json_object_get(facts, local[i]))
            json_object_set(run->site, local[i], json_object_get(facts, local[i]));
    journal_write(run->journal, "environment",
                  json_pack("{ss* so}", "variant", side ? side->variant->name : NULL, "facts", facts));
}

void run_record_finding(const Run *run, const char *member, json_t *value)
{
    journal_write(run->journal, "findings", json_pack("{s{so}}", "members", member, value));
}

void run_note(Run *run, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *note = g_strdup_vprintf(format, args);
    va_end(args);
    if (json_append_once(run->notes, note))
        run_record_finding(run, "notes", json_incref(run->notes));
}

void run_enter_busy_phase(Run *run)
{
    journal_write(run->journal, "busy", json_object());
}

char *run_log_tail(const Run *run, int64_t log_offset)
{
    enum { LINES = 25 };
    return fs_tail(run->log_path, log_offset, LINES);
}

void run_blame(Run *run, const char *step, const Side *side, int64_t log_offset)
{
    g_autofree char *tail = run_log_tail(run, log_offset);
    json_set_text(run->failure, "step", step);
    json_set_text(run->failure, "variant", side->variant->name);
    json_set_text(run->failure, "log", tail);
}
