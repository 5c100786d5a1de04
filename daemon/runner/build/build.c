#include "daemon/runner/build/build.h"

#include "daemon/runner/build/edited.h"
#include "daemon/runner/build/fill.h"
#include "daemon/runner/build/sharing.h"
#include "daemon/runner/build/targets.h"
#include "daemon/runner/job/cache_entry.h"
#include "daemon/runner/job/edits.h"
#include "daemon/runner/job/launchers.h"
#include "schema/util/fs.h"

/* The stages may run on different hosts. The file has each variant's cache entry, in their order, and then
 * each one's key. */
static bool write_entries(const Attempt *attempt, const GPtrArray *keys, GError **error)
{
    g_autoptr(json_t) json = json_array();
    EACH(const PlacedVariant, placed, attempt->variants)
        json_array_append_new(json, json_text(placed->cache_entry));
    EACH(const char, key, keys)
        json_array_append_new(json, json_text(key));
    g_autofree char *path = g_build_filename(attempt->dir, JOB_CACHE_ENTRIES, NULL);
    return json_write_file(path, json, error);
}

/* Pairs of an entry and its key. Either is NULL if the file lacks it, as an older version's does the keys. */
static GPtrArray *read_entries(const Attempt *attempt, GError **error)
{
    g_autofree char *path = g_build_filename(attempt->dir, JOB_CACHE_ENTRIES, NULL);
    g_autoptr(json_t) json = json_read_file(path, error);
    if (!json)
        return NULL;
    GPtrArray *entries = pairs_new();
    for (guint i = 0; i < attempt->variants->len; i++)
        pairs_add(entries, json_text_at(json, i), json_text_at(json, attempt->variants->len + i));
    return entries;
}

bool build_stage(Attempt *attempt, GError **error)
{
    g_autoptr(Claims) claims = claims_new(attempt);
    g_autoptr(GPtrArray) keys = texts_new();
    if (!fill_entries(attempt, claims, keys, error) || !write_entries(attempt, keys, error))
        return false;
    if (variant_has_targets(attempt_variant(attempt, 0)) && !targets_build(attempt, error))
        return false;
    if (!attempt->job->debug)
        claims_keep(claims);
    return true;
}

bool build_is_kept(const Attempt *attempt)
{
    g_autoptr(GPtrArray) entries = read_entries(attempt, NULL);
    if (!entries)
        return false;
    EACH(const Pair, entry, entries) {
        g_auto(Fd) lock = entry->name ? cache_entry_lock(entry->name, NULL) : -1;
        if (lock < 0 || !cache_entry_is_complete(entry->name))
            return false;
        g_autofree char *change = cache_entry_find_change(entry->name, false);
        if (change || (entry->text && !cache_entry_holds(entry->name, entry->text)))
            return false;
    }
    return true;
}

/* `*displaced` is set to a variant whose entry another job has given another checkout, if there is one. */
static bool enter_entries(Attempt *attempt, const PlacedVariant **displaced, GError **error)
{
    g_autoptr(GPtrArray) entries = read_entries(attempt, error);
    if (!entries)
        return false;
    *displaced = NULL;
    EACH(PlacedVariant, placed, attempt->variants) {
        const Pair *entry = entries->pdata[placed_index];
        if (!entry->name || !g_file_test(entry->name, G_FILE_TEST_IS_DIR))
            return fail(error, ERROR_FAILED,
                        "the build of variant \"%s\" has vanished from the cache: submit the job again",
                        placed->variant->name);
        variant_place(placed, entry->name);
        placed->use_fd = cache_entry_use(entry->name, true, error);
        if (placed->use_fd < 0)
            return false;
        if (entry->text && !cache_entry_holds(entry->name, entry->text))
            *displaced = placed;
    }
    return true;
}

static bool have_changed(Attempt *attempt)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        g_autofree char *image = cache_entry_get_image(placed->cache_entry);
        g_autofree char *change =
            image && !streq(image, placed->image_sha256)
                ? g_strdup("the image")
                : cache_entry_find_change(placed->cache_entry, variant_has_targets(placed));
        if (!change)
            continue;
        attempt_progress(attempt, "%s of %s was changed while this job waited", change,
                         placed->variant->name);
        return true;
    }
    return false;
}

static bool enter_intact_entries(Attempt *attempt, GError **error)
{
    const PlacedVariant *displaced;
    if (!enter_entries(attempt, &displaced, error))
        return false;
    if (displaced)
        attempt_progress(attempt, "the build of %s has been given another checkout",
                         displaced->variant->name);
    else if (!have_changed(attempt))
        return true;
    if (!build_stage(attempt, error) || !enter_entries(attempt, &displaced, error))
        return false;
    return !displaced ||
           fail(error, ERROR_FAILED, "another job has taken the build of variant \"%s\": try again",
                displaced->variant->name);
}

bool build_restore(Attempt *attempt, GError **error)
{
    EACH(PlacedVariant, placed, attempt->variants)
        if (!launchers_open(attempt, placed, error))
            return false;
    if (!enter_intact_entries(attempt, error) || !sharing_keep_apart(attempt, error))
        return false;
    edited_align_dates(attempt);
    edited_report(attempt);
    if (!fs_remove(attempt->exchange_dir, error) || !fs_make_dir(attempt->exchange_dir, error))
        return false;
    return !attempt->spec->diff || edits_lay_out(attempt, error);
}

bool build_confirm(Attempt *attempt, GError **error)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        if (!launchers_confirm(attempt, placed, error))
            return false;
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
    EACH(const Pair, entry, entries) {
        if (!entry->name)
            continue;
        claim_release(attempt, entry->name);
        if (attempt_variant(attempt, entry_index)->variant->in_place)
            fs_remove(entry->name, NULL);
    }
}
