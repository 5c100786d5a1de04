#include "daemon/runner/job/attempt.h"

#include "daemon/runner/job/footprint.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

/* The baseline is gated only if it has nothing to be compared with. */
static bool is_gated(const Spec *spec, guint position)
{
    guint ungated = spec->reference == spec->baseline ? 1 : 2;
    if (spec->variants->len == ungated)
        return position == spec->baseline;
    return position != spec->baseline && position != spec->reference;
}

static bool add_variants(Attempt *attempt, GError **error)
{
    EACH(const Variant, variant, attempt->spec->variants) {
        g_autoptr(Pin) pin = pin_load(attempt->submission, variant, error);
        if (!pin)
            return false;
        int footprint_fd = footprint_open(error);
        if (footprint_fd < 0)
            return false;
        PlacedVariant *placed = g_new(PlacedVariant, 1);
        *placed = (PlacedVariant){ .attempt = attempt,
                                   .variant = variant,
                                   .position = variant_index,
                                   .pin = g_steal_pointer(&pin),
                                   .gated = is_gated(attempt->spec, variant_index),
                                   .use_fd = -1,
                                   .own_fd = -1,
                                   .footprint_fd = footprint_fd,
                                   .mappings = records_new(mapping_type()),
                                   .originals = records_new(mapping_type()) };
        g_ptr_array_add(attempt->variants, placed);
    }
    return true;
}

static void free_variant(void *data)
{
    PlacedVariant *placed = data;
    variant_unplace(placed);
    close(placed->footprint_fd);
    pin_free(placed->pin);
    g_ptr_array_unref(placed->mappings);
    g_ptr_array_unref(placed->originals);
    launcher_free(placed->launcher);
    g_clear_pointer(&placed->layers, g_ptr_array_unref);
    g_free(placed->image_sha256);
    g_free(placed->interpreter);
    g_free(placed->digests.whole);
    g_free(placed->digests.rest);
    g_free(placed->digests.line);
    g_free(placed->digests.variables);
    suite_index_free(placed->suite_index);
    g_free(placed->device);
    g_free(placed);
}

Attempt *attempt_load(const char *dir, GError **error)
{
    g_autofree char *top = g_canonicalize_filename(dir, NULL);
    JobDescription *job = job_folder_read(top, error);
    if (!job)
        return NULL;
    /* Tools and the kernel give paths without links, and those are compared with the cache entries'. */
    fs_make_dir(job->cache, NULL);
    g_autofree char *real_cache = realpath(job->cache, NULL);
    if (real_cache)
        set_text(&job->cache, real_cache);
    g_autoptr(Attempt) attempt = g_new(Attempt, 1);
    *attempt = (Attempt){
        .dir = g_strdup(top),
        .job = job,
        .submission = job->submission,
        .cache_dir = job->cache,
        .seed = (uint32_t)job->seed,
        .started_ns = g_get_real_time() * MICROSECOND_NS,
        .gpus = job->submission->gpus,
        .gpu = job->gpu,
        .shard = (guint)job->shard,
        .shards = (guint)MAX(job->shards, 1),
        .site = job->shards > 1 ? json_object() : NULL,
        .notes = texts_new(),
        .workload_notes = texts_new(),
        .variants = g_ptr_array_new_with_free_func(free_variant),
        .journal_path = journal_path(top, job->attempt),
        .log_path = g_build_filename(top, JOB_LOG, NULL),
        .files_dir = g_build_filename(top, JOB_FILES, NULL),
        .scratch_dir = g_build_filename(top, "scratch", NULL),
        .exchange_dir = g_build_filename(top, "exchange", NULL),
        .blame = failure_new(),
    };
    attempt->full_disk = full_disk_new(attempt->dir, attempt->cache_dir, error);
    if (!attempt->full_disk)
        return NULL;
    attempt->spec = spec_load(attempt->submission, error);
    if (!attempt->spec || !add_variants(attempt, error))
        return NULL;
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
    failure_free(attempt->blame);
    g_ptr_array_unref(attempt->notes);
    g_ptr_array_unref(attempt->workload_notes);
    card_free(attempt->card);
    json_decref(attempt->site);
    g_free(attempt->data_sha256);
    g_free(attempt->journal_path);
    g_free(attempt->log_path);
    g_free(attempt->files_dir);
    g_free(attempt->scratch_dir);
    g_free(attempt->exchange_dir);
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

void attempt_record_findings(const Attempt *attempt, const Findings *findings)
{
    journal_write(attempt->journal, "findings", json_pack("{so}", "members", findings_to_json(findings)));
}

void attempt_note(Attempt *attempt, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *note = g_strdup_vprintf(format, args);
    va_end(args);
    if (texts_add_once(attempt->notes, note))
        attempt_record_findings(attempt, &(Findings){ .notes = attempt->notes });
}

void attempt_add_workload_note(Attempt *attempt, const char *note)
{
    if (texts_add_once(attempt->workload_notes, note))
        attempt_record_findings(attempt, &(Findings){ .workload_notes = attempt->workload_notes });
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

void attempt_blame(Attempt *attempt, FailureStep step, const PlacedVariant *placed, int64_t log_offset)
{
    g_autofree char *tail = attempt_log_tail(attempt, log_offset);
    attempt->blame->step = step;
    set_text(&attempt->blame->variant, placed ? placed->variant->name : NULL);
    set_text(&attempt->blame->log, tail);
}

void attempt_clear_blame(Attempt *attempt)
{
    failure_free(attempt->blame);
    attempt->blame = failure_new();
}
