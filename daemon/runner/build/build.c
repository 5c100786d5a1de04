#include "daemon/runner/build/build.h"

#include "daemon/runner/build/fill.h"
#include "daemon/runner/build/sharing.h"
#include "daemon/runner/build/targets.h"
#include "daemon/runner/job/cache_entry.h"
#include "schema/util/fs.h"

/* The stages may run on different hosts. The file has each variant's cache entry, in their order. */
static bool write_entries(const Attempt *attempt, GError **error)
{
    g_autoptr(json_t) json = json_array();
    EACH(const PlacedVariant, placed, attempt->variants)
        json_array_append_new(json, json_text(placed->cache_entry));
    g_autofree char *path = g_build_filename(attempt->dir, JOB_CACHE_ENTRIES, NULL);
    return json_write_file(path, json, error);
}

/* An entry that the file lacks is NULL. */
static GPtrArray *read_entries(const Attempt *attempt, GError **error)
{
    g_autofree char *path = g_build_filename(attempt->dir, JOB_CACHE_ENTRIES, NULL);
    g_autoptr(json_t) json = json_read_file(path, error);
    if (!json)
        return NULL;
    GPtrArray *entries = texts_new();
    for (guint i = 0; i < attempt->variants->len; i++)
        texts_add(entries, json_text_at(json, i));
    return entries;
}

bool build_stage(Attempt *attempt, GError **error)
{
    if (!fill_entries(attempt, error) || !write_entries(attempt, error))
        return false;
    return !variant_has_targets(attempt_variant(attempt, 0)) || targets_build(attempt, error);
}

static bool enter_entries(Attempt *attempt, GError **error)
{
    g_autoptr(GPtrArray) entries = read_entries(attempt, error);
    if (!entries)
        return false;
    EACH(PlacedVariant, placed, attempt->variants) {
        const char *entry = entries->pdata[placed_index];
        if (!entry || !g_file_test(entry, G_FILE_TEST_IS_DIR))
            return fail(error, ERROR_FAILED,
                        "the build of variant \"%s\" has vanished from the cache: submit the job again",
                        placed->variant->name);
        variant_place(placed, entry);
        placed->use_fd = cache_entry_use(entry, true, error);
        if (placed->use_fd < 0)
            return false;
    }
    return true;
}

static bool rebuild_if_changed(Attempt *attempt, GError **error)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        g_autofree char *change = cache_entry_find_change(placed->cache_entry, variant_has_targets(placed));
        if (!change)
            continue;
        attempt_progress(attempt, "%s of %s was changed while this job waited", change,
                         placed->variant->name);
        return build_stage(attempt, error) && enter_entries(attempt, error);
    }
    return true;
}

bool build_restore(Attempt *attempt, GError **error)
{
    return enter_entries(attempt, error) && rebuild_if_changed(attempt, error) &&
           sharing_keep_apart(attempt, error) && fs_remove(attempt->exchange_dir, error) &&
           fs_make_dir(attempt->exchange_dir, error);
}

bool build_confirm(const Attempt *attempt, GError **error)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        if (!sharing_took_place(placed))
            continue;
        g_autofree char *change =
            cache_entry_find_change_in(placed->cache_entry, "build/", variant_has_targets(placed));
        if (change)
            return fail(
                error, ERROR_FAILED,
                "%s of variant \"%s\" was changed while another job or shard shared that build: let "
                "checks and workloads write to $MATRIX_CACHE or their own folder, not to $MATRIX_BUILD",
                change, placed->variant->name);
    }
    return true;
}

void build_release(const Attempt *attempt)
{
    sharing_remove_copies(attempt);
    fs_remove(attempt->exchange_dir, NULL);
    g_autoptr(GPtrArray) entries = read_entries(attempt, NULL);
    if (!entries || attempt->shards > 1)
        return;
    EACH(const char, entry, entries)
        if (entry && attempt_variant(attempt, entry_index)->variant->in_place)
            fs_remove(entry, NULL);
}
