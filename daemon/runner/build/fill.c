#include "daemon/runner/build/fill.h"

#include "daemon/runner/build/checkout.h"
#include "daemon/runner/build/installer.h"
#include "daemon/runner/build/key.h"
#include "daemon/runner/build/step.h"
#include "daemon/runner/fence/outside.h"
#include "daemon/runner/job/cache_entry.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/job/redirect.h"
#include "daemon/runner/workloads/assets.h"
#include "schema/secrets/secrets.h"
#include "schema/util/fs.h"

static bool is_taken(const Attempt *attempt, const char *entry)
{
    EACH(const PlacedVariant, placed, attempt->variants)
        if (streq(placed->cache_entry, entry))
            return true;
    return false;
}

/* Two variants with the same inputs still get an entry each: neither may see what the other writes. */
static char *choose_entry(const Attempt *attempt, const char *key)
{
    for (guint twin = 0;; twin++) {
        g_autofree char *entry = g_strdup_printf("%s/builds/%.24s-%02u", attempt->cache_dir, key, twin);
        if (!is_taken(attempt, entry))
            return g_steal_pointer(&entry);
    }
}

/* Why a build can no longer be used; or NULL. */
static char *find_staleness(const PlacedVariant *placed, const char *entry)
{
    g_autofree char *changed = cache_entry_find_change(entry, variant_has_targets(placed));
    if (changed)
        return g_strconcat("an earlier job changed its ", changed, NULL);
    if (!cache_entry_is_complete(entry))
        return NULL;
    g_autoptr(Outside) outside = outside_load(entry);
    return outside_find_staleness(outside);
}

/* A stale entry may still be awaited by other jobs, so it is left to the collector, and its successor is
 * named by a digest of its key. */
static char *choose_intact_entry(Attempt *attempt, const PlacedVariant *placed, const char *key)
{
    g_autofree char *current = g_strdup(key);
    g_autofree char *last_reason = NULL;
    for (;;) {
        g_autofree char *entry = choose_entry(attempt, current);
        g_autofree char *reason = find_staleness(placed, entry);
        if (!reason && last_reason && !cache_entry_is_complete(entry))
            attempt_progress(attempt, "the cached build of %s is not used: %s", placed->variant->name,
                             last_reason);
        if (!reason)
            return g_steal_pointer(&entry);
        g_autofree char *next = g_compute_checksum_for_string(G_CHECKSUM_SHA256, current, -1);
        set_text(&current, next);
        set_text(&last_reason, reason);
    }
}

static bool lay_out(const PlacedVariant *placed, json_t *files, GError **error)
{
    g_autofree char *build_dir = g_build_filename(placed->cache_entry, "build", NULL);
    g_autofree char *header = g_build_filename(placed->cache_entry, "include", "matrix", "workload.h", NULL);
    if (!fs_remove(placed->cache_entry, error) || !fs_make_dir(build_dir, error) ||
        !fs_make_dir(placed->files_dir, error) || !fs_make_dir(placed->cache_dir, error) ||
        !redirect_install(placed, error) ||
        !fs_write(header, assets_header(), strlen(assets_header()), error))
        return false;
    if (placed->variant->recipe && !installer_place(placed, error))
        return false;
    const char *name;
    json_t *hash;
    json_object_foreach(files, name, hash) {
        g_autofree char *from = g_build_filename(placed->attempt->files_dir, name, NULL);
        g_autofree char *to = g_build_filename(placed->files_dir, name, NULL);
        if (!fs_copy(from, to, error))
            return false;
    }
    return checkout_variant(placed, error);
}

/* Sources look new for as long as a build may ask, and a harness's targets are built later. */
static bool build_and_seal(Attempt *attempt, const PlacedVariant *placed, GError **error)
{
    const Variant *variant = placed->variant;
    checkout_age_products(placed);
    int64_t started_ns = g_get_real_time() * MICROSECOND_NS;
    if (variant->build) {
        attempt_progress(attempt, "building %s", variant->name);
        g_autoptr(GError) failure = NULL;
        if (!step_run(attempt, placed, variant->build, NULL, &failure, error))
            return false;
        if (failure)
            return fail(error, ERROR_FAILED, "the build of variant \"%s\" failed: the command %s",
                        variant->name, failure->message);
    }
    if (!variant_has_targets(placed))
        checkout_backdate(placed, started_ns);
    return cache_entry_seal(placed->cache_entry, error);
}

static bool make_entry(Attempt *attempt, const PlacedVariant *placed, json_t *files, GError **error)
{
    if (placed->variant->build || placed->pin->trees->len)
        attempt_enter_busy_phase(attempt);
    if (placed->pin->trees->len)
        attempt_progress(attempt, "checking out %s", placed->variant->name);
    if (lay_out(placed, files, error))
        return build_and_seal(attempt, placed, error);
    attempt_blame(attempt, FAILED_CHECKOUT, placed, fs_size(attempt->log_path));
    g_prefix_error(error, "the checkout of variant \"%s\" failed: ", placed->variant->name);
    return false;
}

static bool fill_entry(Attempt *attempt, const PlacedVariant *placed, json_t *files, bool *cached,
                       GError **error)
{
    g_auto(Fd) lock = cache_entry_lock(placed->cache_entry, error);
    if (lock < 0)
        return false;
    *cached = cache_entry_is_complete(placed->cache_entry);
    if (*cached && placed->variant->build)
        attempt_progress(attempt, "%s is already built", placed->variant->name);
    if (*cached || make_entry(attempt, placed, files, error))
        return true;
    full_disk_note_failure(attempt->full_disk);
    fs_remove(placed->cache_entry, NULL);
    return false;
}

/* `chosen` has the entries by key. The settings that `compare` names are one build, so they share one. */
static bool build_variant(Attempt *attempt, PlacedVariant *placed, json_t *files, GPtrArray *chosen,
                          GError **error)
{
    g_autoptr(json_t) facts = build_toolchain(placed);
    g_autofree char *key = build_key(placed, files, facts);
    if (!attempt->spec->compare || !pairs_get(chosen, key)) {
        g_autofree char *entry = choose_intact_entry(attempt, placed, key);
        pairs_set(chosen, key, entry);
    }
    /* Still symbolic, so that two variants' own folders do not read as a difference. */
    json_object_set_new(facts, "variables", variant_describe_env(placed));
    if (placed->variant->recipe) {
        g_autofree char *command = secrets_mask(NULL, placed->variant->recipe);
        json_set_text(facts, "build_command", command);
    }
    variant_place(placed, pairs_get(chosen, key));
    bool cached = false;
    bool built = fill_entry(attempt, placed, files, &cached, error);
    json_object_set_new(facts, "build", json_pack("{ss sb}", "key", key, "cached", cached));
    attempt_record_environment(attempt, placed, g_steal_pointer(&facts));
    return built;
}

static bool build_variants(Attempt *attempt, json_t *files, GError **error)
{
    g_autoptr(GPtrArray) chosen = pairs_new();
    EACH(PlacedVariant, placed, attempt->variants)
        variant_unplace(placed);
    EACH(PlacedVariant, placed, attempt->variants)
        if (!build_variant(attempt, placed, files, chosen, error))
            return false;
    return true;
}

/* A file outside that changed between one variant's build and another's; or NULL. */
static char *find_conflict(const Attempt *attempt)
{
    g_autoptr(Outside) baseline =
        outside_load(attempt_variant(attempt, attempt->spec->baseline)->cache_entry);
    EACH(const PlacedVariant, placed, attempt->variants) {
        g_autoptr(Outside) own = outside_load(placed->cache_entry);
        const char *path = outside_find_conflict(baseline, own);
        if (path)
            return g_strdup(path);
    }
    return NULL;
}

bool fill_entries(Attempt *attempt, GError **error)
{
    g_autoptr(json_t) files = provenance_hash_files(attempt->files_dir, attempt->spec->files, error);
    if (!files)
        return false;
    /* The second time, the builds that read the older file are stale. */
    for (int tries = 1;; tries++) {
        if (!build_variants(attempt, files, error))
            return false;
        g_autofree char *conflict = find_conflict(attempt);
        if (!conflict)
            return true;
        if (tries == 2)
            return fail(error, ERROR_FAILED,
                        "the variants' builds read %s, which keeps changing between them: list a copy under "
                        "\"files\"",
                        conflict);
    }
}
