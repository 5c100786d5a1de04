#include "daemon/runner/build/fill.h"

#include "daemon/runner/build/checkout.h"
#include "daemon/runner/build/edited.h"
#include "daemon/runner/build/installer.h"
#include "daemon/runner/build/key.h"
#include "daemon/runner/build/reuse.h"
#include "daemon/runner/build/shelf.h"
#include "daemon/runner/build/step.h"
#include "daemon/runner/build/usage.h"
#include "daemon/runner/fence/outside.h"
#include "daemon/runner/job/cache_entry.h"
#include "daemon/runner/job/launchers.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/job/redirect.h"
#include "daemon/runner/workloads/assets.h"
#include "schema/secrets/secrets.h"
#include "schema/util/fs.h"

typedef struct {
    Attempt *attempt;
    Claims *claims;
    json_t *files;
    GPtrArray *keys;
} Filling;

static bool lay_out(const PlacedVariant *placed, json_t *files, GError **error)
{
    g_autofree char *build_dir = g_build_filename(placed->cache_entry, "build", NULL);
    g_autofree char *header = g_build_filename(placed->cache_entry, "include", "matrix", "workload.h", NULL);
    if (!fs_remove(placed->cache_entry, error) || !fs_make_dir(build_dir, error) ||
        !fs_make_dir(placed->files_dir, error) || !fs_make_dir(placed->cache_dir, error) ||
        !redirect_install(placed, error) || !edited_begin(placed->cache_entry, error) ||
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
static bool build_and_seal(Attempt *attempt, const PlacedVariant *placed, const char *key, GError **error)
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
    if (variant->recipe && placed->image_sha256 &&
        !(launchers_confirm(attempt, placed, error) &&
          cache_entry_set_image(placed->cache_entry, placed->image_sha256, error)))
        return false;
    return cache_entry_set_key(placed->cache_entry, key, error) &&
           cache_entry_seal(placed->cache_entry, error);
}

static bool check_out(const Filling *filling, const PlacedVariant *placed, GError **error)
{
    Attempt *attempt = filling->attempt;
    if (placed->pin->trees->len)
        attempt_progress(attempt, "checking out %s", placed->variant->name);
    if (lay_out(placed, filling->files, error))
        return true;
    attempt_blame(attempt, FAILED_CHECKOUT, placed, fs_size(attempt->log_path));
    g_prefix_error(error, "the checkout of variant \"%s\" failed: ", placed->variant->name);
    return false;
}

/* Moves the variant to `entry`, which has got its checkout. Until that is sealed, a crash leaves two vacant
 * entries. */
static bool move_to_build(const Filling *filling, PlacedVariant *placed, const char *entry, const char *key,
                          GError **error)
{
    if (!fs_remove(placed->cache_entry, error))
        return false;
    variant_place(placed, entry);
    claims_add(filling->claims, entry);
    if (!variant_has_targets(placed))
        checkout_backdate(placed, 0);
    attempt_progress(filling->attempt, "%s is already built: its build uses nothing that was edited",
                     placed->variant->name);
    return cache_entry_set_key(entry, key, error) && cache_entry_seal(entry, error);
}

static bool make_entry(const Filling *filling, PlacedVariant *placed, const char *key, bool *cached,
                       GError **error)
{
    Attempt *attempt = filling->attempt;
    if (placed->variant->build || placed->pin->trees->len)
        attempt_enter_busy_phase(attempt);
    if (!check_out(filling, placed, error))
        return false;
    if (!placed->variant->recipe || placed->variant->in_place)
        return build_and_seal(attempt, placed, key, error);
    g_autoptr(Contents) contents = contents_take(placed, error);
    if (!contents)
        return false;
    g_auto(Fd) lock = -1;
    g_autofree char *reusable = shelf_take_reusable(attempt, placed, key, contents, &lock);
    g_autoptr(GError) problem = NULL;
    *cached = reusable && reuse_revise(reusable, placed, contents, &problem);
    if (*cached)
        return move_to_build(filling, placed, reusable, key, error);
    if (problem) {
        attempt_progress(attempt, "the cached build of %s is not used: %s", placed->variant->name,
                         problem->message);
        fs_remove(reusable, NULL);
        if (!check_out(filling, placed, error))
            return false;
    }
    return contents_save(contents, placed->cache_entry, error) && usage_begin(placed->cache_entry, error) &&
           build_and_seal(attempt, placed, key, error);
}

static bool fill_entry(const Filling *filling, PlacedVariant *placed, const char *key, bool *cached,
                       GError **error)
{
    Attempt *attempt = filling->attempt;
    g_autofree char *entry = NULL;
    g_auto(Fd) lock = shelf_lock_entry(attempt, placed, key, &entry, error);
    if (lock < 0)
        return false;
    variant_place(placed, entry);
    *cached = cache_entry_is_complete(entry);
    if (*cached && placed->variant->build)
        attempt_progress(attempt, "%s is already built", placed->variant->name);
    if (!*cached && !make_entry(filling, placed, key, cached, error)) {
        full_disk_note_failure(attempt->full_disk);
        fs_remove(entry, NULL);
        return false;
    }
    claims_add(filling->claims, placed->cache_entry);
    return true;
}

/* The settings that `compare` names are one build, so they share one entry. */
static bool share_entry(const Filling *filling, PlacedVariant *placed, const char *key)
{
    guint first;
    if (!filling->attempt->spec->compare ||
        !g_ptr_array_find_with_equal_func(filling->keys, key, g_str_equal, &first))
        return false;
    variant_place(placed, attempt_variant(filling->attempt, first)->cache_entry);
    if (placed->variant->build)
        attempt_progress(filling->attempt, "%s is already built", placed->variant->name);
    return true;
}

static json_t *name_spec_variables(const PlacedVariant *placed)
{
    json_t *names = json_array(), *value;
    const char *name;
    json_object_foreach(placed->variant->env, name, value)
        json_array_append_new(names, json_text(name));
    return names;
}

static bool build_variant(const Filling *filling, PlacedVariant *placed, GError **error)
{
    bool runs_something = placed->variant->recipe || variant_has_targets(placed);
    if (runs_something && !launchers_open(filling->attempt, placed, error))
        return false;
    g_autoptr(json_t) facts = build_toolchain(placed);
    g_autofree char *key = build_key(placed, filling->files, facts);
    /* Still symbolic, so that two variants' own folders do not read as a difference. */
    json_object_set_new(facts, "variables", variant_describe_env(placed));
    json_object_set_new(facts, "spec_variables", name_spec_variables(placed));
    if (placed->variant->recipe) {
        g_autofree char *command = secrets_mask(NULL, placed->variant->recipe);
        json_set_text(facts, "build_command", command);
    }
    bool cached = share_entry(filling, placed, key);
    bool built = cached || fill_entry(filling, placed, key, &cached, error);
    texts_add(filling->keys, key);
    json_t *edits = built ? edited_describe(placed->cache_entry) : NULL;
    json_object_set_new(facts, "build",
                        json_pack("{ss sb so*}", "key", key, "cached", cached, "edited_since", edits));
    attempt_record_environment(filling->attempt, placed, g_steal_pointer(&facts));
    return built;
}

static bool build_variants(const Filling *filling, GError **error)
{
    g_ptr_array_set_size(filling->keys, 0);
    EACH(PlacedVariant, placed, filling->attempt->variants)
        variant_unplace(placed);
    EACH(PlacedVariant, placed, filling->attempt->variants)
        if (!build_variant(filling, placed, error))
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

bool fill_entries(Attempt *attempt, Claims *claims, GPtrArray *keys, GError **error)
{
    g_autoptr(json_t) files = provenance_hash_files(attempt->files_dir, attempt->spec->files, error);
    if (!files)
        return false;
    /* The second time, the builds that read the older file are stale. */
    for (int tries = 1;; tries++) {
        if (!build_variants(&(Filling){ attempt, claims, files, keys }, error))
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
