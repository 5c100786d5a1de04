/* A cache entry is cache/builds/KEY, holding source/, files/, include/, python/, build/ and cache/. It is
 * built where it will be used, since CMake trees and virtual environments cannot move, and it counts only
 * once it has a `complete` mark. So a build that was killed is thrown away by the next job that wants the
 * cache entry. */
#include "daemon/runner/build/build.h"

#include "daemon/runner/build/cache_entry.h"
#include "daemon/runner/build/checkout.h"
#include "daemon/runner/build/key.h"
#include "daemon/runner/build/outside.h"
#include "daemon/runner/build/step.h"
#include "daemon/runner/build/targets.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/job/redirect.h"
#include "daemon/runner/workloads/assets.h"
#include "schema/util/fs.h"

static char *entries_path(const Attempt *attempt)
{
    return g_build_filename(attempt->dir, "slots.json", NULL);
}

/* Two variants with the same inputs still get a cache entry each: neither may see what the other writes. */
static char *choose_entry(const Attempt *attempt, const char *key)
{
    for (guint twin = 0;; twin++) {
        g_autofree char *cache_entry = g_strdup_printf("%s/builds/%.24s-%02u", attempt->cache_dir, key, twin);
        bool taken = false;
        EACH(const PlacedVariant, placed, attempt->variants)
            taken = taken || streq(placed->cache_entry, cache_entry);
        if (!taken)
            return g_steal_pointer(&cache_entry);
    }
}

static char *find_change(const PlacedVariant *placed, const char *cache_entry)
{
    return cache_entry_find_change(cache_entry, placed->variant->workload.list != NULL);
}

/* Why a build can no longer be used; or NULL. */
static char *find_staleness(const PlacedVariant *placed, const char *cache_entry)
{
    g_autofree char *changed = find_change(placed, cache_entry);
    if (changed)
        return g_strconcat("an earlier job changed its ", changed, NULL);
    if (!cache_entry_is_complete(cache_entry))
        return NULL;
    g_autoptr(Outside) outside = outside_load(cache_entry);
    const char *input = outside_find_change(outside), *program = outside_find_unseen(outside);
    if (input)
        return g_strconcat(input, " has changed", NULL);
    return program ? g_strconcat("what ", program, " read could not be seen", NULL) : NULL;
}

/* A stale cache entry may still be awaited by other jobs, so it is left to the collector, and its successor
 * is named by a digest of its key. */
static char *choose_intact_entry(Attempt *attempt, const PlacedVariant *placed, const char *key)
{
    g_autofree char *current = g_strdup(key);
    g_autofree char *last_reason = NULL;
    for (;;) {
        g_autofree char *cache_entry = choose_entry(attempt, current);
        char *reason = find_staleness(placed, cache_entry);
        if (!reason && last_reason && !cache_entry_is_complete(cache_entry))
            attempt_progress(attempt, "the cached build of %s is not used: %s", placed->variant->name,
                             last_reason);
        if (!reason)
            return g_steal_pointer(&cache_entry);
        g_autofree char *previous = g_steal_pointer(&current);
        current = g_compute_checksum_for_string(G_CHECKSUM_SHA256, previous, -1);
        g_free(last_reason);
        last_reason = reason;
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

static bool run_build(Attempt *attempt, const PlacedVariant *placed, GError **error)
{
    attempt_progress(attempt, "building %s", placed->variant->name);
    g_autoptr(GError) failure = NULL;
    if (!step_run(attempt, placed, placed->variant->build, NULL, &failure, error))
        return false;
    return !failure || fail(error, ERROR_FAILED, "the build of variant \"%s\" failed: the command %s",
                            placed->variant->name, failure->message);
}

/* Sources look new for as long as a build may ask, and a harness's targets are built later. */
static bool build_and_seal(Attempt *attempt, const PlacedVariant *placed, GError **error)
{
    cache_entry_age_products(placed->cache_entry);
    int64_t started_ns = g_get_real_time() * MICROSECOND_NS;
    if (placed->variant->build && !run_build(attempt, placed, error))
        return false;
    if (!placed->variant->workload.list)
        cache_entry_backdate(placed->cache_entry, started_ns);
    return cache_entry_seal(placed->cache_entry, error);
}

static bool fill_entry(Attempt *attempt, const PlacedVariant *placed, json_t *files, bool *cached,
                       GError **error)
{
    const Variant *variant = placed->variant;
    g_auto(Fd) lock = cache_entry_lock(placed->cache_entry, error);
    if (lock < 0)
        return false;
    if ((*cached = cache_entry_is_complete(placed->cache_entry))) {
        if (variant->build)
            attempt_progress(attempt, "%s is already built", variant->name);
        return true;
    }
    if (variant->build || placed->pin->trees->len)
        attempt_enter_busy_phase(attempt);
    if (placed->pin->trees->len)
        attempt_progress(attempt, "checking out %s", variant->name);
    if (!lay_out(placed, files, error)) {
        attempt_blame_step(attempt, FAILED_CHECKOUT, placed, fs_size(attempt->log_path));
        g_prefix_error(error, "the checkout of variant \"%s\" failed: ", variant->name);
    } else if (build_and_seal(attempt, placed, error)) {
        return true;
    }
    full_disk_note_failure(attempt->full_disk);
    fs_remove(placed->cache_entry, NULL);
    return false;
}

/* `shared` has, by key, the cache entries of the settings that `compare` names, which are one build. */
static bool build_variant(Attempt *attempt, PlacedVariant *placed, json_t *files, json_t *shared,
                          GError **error)
{
    g_autoptr(json_t) facts = provenance_toolchain(placed);
    g_autofree char *key = build_key(placed, files, facts);
    g_autofree char *cache_entry = json_get_text(shared, key) ? g_strdup(json_get_text(shared, key))
                                                              : choose_intact_entry(attempt, placed, key);
    if (attempt->spec->compare)
        json_set_text(shared, key, cache_entry);
    /* Still symbolic, so that two variants' own folders do not read as a difference. */
    json_object_set_new(facts, "variables", provenance_variables(placed));
    if (placed->variant->recipe)
        json_object_set_new(facts, "build_command", provenance_text("", placed->variant->recipe));
    variant_place(placed, cache_entry);
    bool cached = false;
    bool built = fill_entry(attempt, placed, files, &cached, error);
    json_object_set_new(facts, "build", json_pack("{ss sb}", "key", key, "cached", cached));
    attempt_record_environment(attempt, placed, g_steal_pointer(&facts));
    return built;
}

static bool build_variants(Attempt *attempt, json_t *files, GError **error)
{
    g_autoptr(json_t) shared = json_object();
    EACH(PlacedVariant, placed, attempt->variants)
        variant_unplace(placed);
    EACH(PlacedVariant, placed, attempt->variants)
        if (!build_variant(attempt, placed, files, shared, error))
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

/* The second time, the builds that read the older file are stale. */
static bool build_alike(Attempt *attempt, json_t *files, GError **error)
{
    g_autofree char *conflict = NULL;
    for (int tries = 0; tries < 2; tries++) {
        if (!build_variants(attempt, files, error))
            return false;
        g_free(conflict);
        conflict = find_conflict(attempt);
        if (!conflict)
            return true;
    }
    return fail(
        error, ERROR_FAILED,
        "the variants' builds read %s, which keeps changing between them: list a copy under \"files\"",
        conflict);
}

bool build_stage(Attempt *attempt, GError **error)
{
    g_autoptr(json_t) files = provenance_hash_files(attempt->files_dir, attempt->spec->files, error);
    if (!files || !build_alike(attempt, files, error))
        return false;
    g_autoptr(json_t) cache_entries = json_array();
    EACH(const PlacedVariant, placed, attempt->variants)
        json_array_append_new(cache_entries, json_text(placed->cache_entry));
    g_autofree char *path = entries_path(attempt);
    return json_write_file(path, cache_entries, error) &&
           (!attempt_variant(attempt, 0)->variant->workload.list || targets_build(attempt, error));
}

static char *copies_dir(const Attempt *attempt)
{
    return g_build_filename(attempt->dir, "checkouts", NULL);
}

/* The settings that `compare` names share a build, but not what they compile later. */
static bool split_cache(PlacedVariant *placed, GError **error)
{
    g_autofree char *whole = placed->cache_dir;
    placed->cache_dir = g_strdup_printf("%s/%02u", whole, placed->position);
    return fs_remove(placed->cache_dir, error) && fs_make_dir(placed->cache_dir, error);
}

static bool move_to_copy(PlacedVariant *placed, GError **error)
{
    g_autofree char *dir = copies_dir(placed->attempt);
    g_autofree char *copy = g_strdup_printf("%s/%02u", dir, placed->position);
    variant_work_in(placed, copy);
    return fs_remove(copy, error) && cache_entry_copy(placed->cache_entry, copy, error);
}

static bool claim_cache(const PlacedVariant *placed, GError **error)
{
    g_autofree char *identity = build_key_of_workload(placed);
    return placed->own_fd < 0 ||
           cache_entry_claim_cache(placed->cache_entry, placed->own_fd, identity, error);
}

/* Jobs on other devices, and other shards, can be using the same builds. Only one of them runs in the cache
 * entries' own checkouts. */
static bool keep_apart(Attempt *attempt, GError **error)
{
    bool alone = true;
    EACH(PlacedVariant, placed, attempt->variants) {
        if (!alone || (attempt->spec->compare && placed_index > 0))
            continue;
        placed->own_fd = cache_entry_own(placed->cache_entry);
        alone = placed->own_fd >= 0;
    }
    EACH(PlacedVariant, placed, attempt->variants) {
        if (alone ? !claim_cache(placed, error) : !move_to_copy(placed, error))
            return false;
        if (attempt->spec->compare && !split_cache(placed, error))
            return false;
    }
    return true;
}

static bool enter_entries(Attempt *attempt, GError **error)
{
    g_autofree char *path = entries_path(attempt);
    g_autoptr(json_t) cache_entries = json_read_file(path, error);
    if (!cache_entries)
        return false;
    EACH(PlacedVariant, placed, attempt->variants) {
        const char *cache_entry = json_text_at(cache_entries, placed_index);
        if (!cache_entry || !g_file_test(cache_entry, G_FILE_TEST_IS_DIR))
            return fail(error, ERROR_FAILED,
                        "the build of variant \"%s\" has vanished from the cache: submit the job again",
                        placed->variant->name);
        variant_unplace(placed);
        variant_place(placed, cache_entry);
        placed->use_fd = cache_entry_enter(cache_entry, error);
        if (placed->use_fd < 0)
            return false;
    }
    return true;
}

static bool are_intact(Attempt *attempt)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        g_autofree char *change = find_change(placed, placed->cache_entry);
        if (change) {
            attempt_progress(attempt, "%s of %s was changed while this job waited", change,
                             placed->variant->name);
            return false;
        }
    }
    return true;
}

bool build_restore(Attempt *attempt, GError **error)
{
    if (!enter_entries(attempt, error))
        return false;
    if (!are_intact(attempt) && !(build_stage(attempt, error) && enter_entries(attempt, error)))
        return false;
    return keep_apart(attempt, error) && fs_remove(attempt->exchange_dir, error) &&
           fs_make_dir(attempt->exchange_dir, error);
}

bool build_confirm(const Attempt *attempt, GError **error)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        if (streq(placed->work_dir, placed->cache_entry) &&
            !cache_entry_was_copied_since(placed->cache_entry, attempt->started_ns))
            continue;
        g_autofree char *change =
            cache_entry_find_change_in(placed->cache_entry, "build/", placed->variant->workload.list != NULL);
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
    g_autofree char *copies = copies_dir(attempt);
    fs_remove(copies, NULL);
    fs_remove(attempt->exchange_dir, NULL);
    g_autofree char *path = entries_path(attempt);
    g_autoptr(json_t) cache_entries = json_read_file(path, NULL);
    EACH(const Variant, variant, attempt->spec->variants)
        if (variant->in_place && attempt->shards == 1 &&
            json_is_string(json_array_get(cache_entries, variant_index)))
            fs_remove(json_text_at(cache_entries, variant_index), NULL);
}
