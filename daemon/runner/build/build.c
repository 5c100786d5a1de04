/* A slot is cache/builds/KEY, holding source/, files/, include/, python/, build/ and cache/. It is built
 * where it will be used, since CMake trees and virtual environments cannot move, and it counts only once it
 * has a `complete` mark. So a build that was killed is thrown away by the next job that wants the slot. */
#include "daemon/runner/build/build.h"

#include "daemon/runner/workloads/assets.h"
#include "daemon/runner/build/key.h"
#include "daemon/runner/build/checkout.h"
#include "daemon/runner/build/outside.h"
#include "daemon/runner/build/cache_entry.h"
#include "daemon/runner/build/step.h"
#include "daemon/runner/build/targets.h"
#include "daemon/runner/fence/redirect.h"
#include "daemon/runner/job/provenance.h"
#include "schema/util/fs.h"

static char *slots_path(const Run *run)
{
    return g_build_filename(run->dir, "slots.json", NULL);
}

/* Two variants with the same inputs still get a slot each: neither may see what the other writes. */
static char *choose_slot(const Run *run, const char *key)
{
    for (guint twin = 0;; twin++) {
        g_autofree char *slot = g_strdup_printf("%s/builds/%.24s-%02u", run->cache_dir, key, twin);
        bool taken = false;
        EACH(const Side, side, run->sides)
            taken = taken || streq(side->slot, slot);
        if (!taken)
            return g_steal_pointer(&slot);
    }
}

static char *find_change(const Side *side, const char *slot)
{
    return slot_find_change(slot, side->variant->workload.list != NULL);
}

/* Why a build can no longer be used; or NULL. */
static char *find_staleness(const Side *side, const char *slot)
{
    g_autofree char *changed = find_change(side, slot);
    if (changed)
        return g_strconcat("an earlier job changed its ", changed, NULL);
    if (!slot_is_complete(slot))
        return NULL;
    g_autoptr(Outside) outside = outside_load(slot);
    const char *input = outside_find_change(outside), *program = outside_find_unseen(outside);
    if (input)
        return g_strconcat(input, " has changed", NULL);
    return program ? g_strconcat("what ", program, " read could not be seen", NULL) : NULL;
}

/* A stale slot may still be awaited by other jobs, so it is left to the collector, and its successor is named
 * by a digest of its key. */
static char *choose_intact_slot(Run *run, const Side *side, const char *key)
{
    g_autofree char *current = g_strdup(key);
    g_autofree char *last_reason = NULL;
    for (;;) {
        g_autofree char *slot = choose_slot(run, current);
        char *reason = find_staleness(side, slot);
        if (!reason && last_reason && !slot_is_complete(slot))
            run_progress(run, "the cached build of %s is not used: %s", side->variant->name, last_reason);
        if (!reason)
            return g_steal_pointer(&slot);
        g_autofree char *previous = g_steal_pointer(&current);
        current = g_compute_checksum_for_string(G_CHECKSUM_SHA256, previous, -1);
        g_free(last_reason);
        last_reason = reason;
    }
}

static bool lay_out(const Side *side, json_t *files, GError **error)
{
    g_autofree char *build_dir = g_build_filename(side->slot, "build", NULL);
    g_autofree char *header = g_build_filename(side->slot, "include", "matrix", "workload.h", NULL);
    if (!fs_remove(side->slot, error) || !fs_make_dir(build_dir, error) ||
        !fs_make_dir(side->files_dir, error) || !fs_make_dir(side->cache_dir, error) ||
        !redirect_install(side, error) || !fs_write(header, assets_header(), strlen(assets_header()), error))
        return false;
    const char *name;
    json_t *hash;
    json_object_foreach(files, name, hash) {
        g_autofree char *from = g_build_filename(side->run->files_dir, name, NULL);
        g_autofree char *to = g_build_filename(side->files_dir, name, NULL);
        if (!fs_copy(from, to, error))
            return false;
    }
    return checkout_side(side, error);
}

static bool run_build(Run *run, const Side *side, GError **error)
{
    run_progress(run, "building %s", side->variant->name);
    g_autoptr(GError) failure = NULL;
    if (!step_run(run, side, side->variant->build, NULL, &failure, error))
        return false;
    return !failure || fail(error, ERROR_FAILED, "the build of variant \"%s\" failed: the command %s",
                            side->variant->name, failure->message);
}

/* Sources look new for as long as a build may ask, and a harness's targets are built later. */
static bool build_and_seal(Run *run, const Side *side, GError **error)
{
    slot_age_products(side->slot);
    int64_t started_ns = g_get_real_time() * MICROSECOND_NS;
    if (side->variant->build && !run_build(run, side, error))
        return false;
    if (!side->variant->workload.list)
        slot_backdate(side->slot, started_ns);
    return slot_seal(side->slot, error);
}

static bool fill_slot(Run *run, const Side *side, json_t *files, bool *cached, GError **error)
{
    const Variant *variant = side->variant;
    g_auto(Fd) lock = slot_lock(side->slot, error);
    if (lock < 0)
        return false;
    if ((*cached = slot_is_complete(side->slot))) {
        if (variant->build)
            run_progress(run, "%s is already built", variant->name);
        return true;
    }
    if (variant->build || side->pin->trees->len)
        run_enter_busy_phase(run);
    if (side->pin->trees->len)
        run_progress(run, "checking out %s", variant->name);
    if (!lay_out(side, files, error)) {
        run_blame(run, "checkout", side, fs_size(run->log_path));
        g_prefix_error(error, "the checkout of variant \"%s\" failed: ", variant->name);
    } else if (build_and_seal(run, side, error)) {
        return true;
    }
    room_note_failure(run->room);
    fs_remove(side->slot, NULL);
    return false;
}

/* `shared` has, by key, the slots of the settings that `compare` names, which are one build. */
static bool build_side(Run *run, Side *side, json_t *files, json_t *shared, GError **error)
{
    g_autoptr(json_t) facts = provenance_toolchain(side);
    g_autofree char *key = build_key(side, files, facts);
    g_autofree char *slot = json_get_text(shared, key) ? g_strdup(json_get_text(shared, key))
                                                       : choose_intact_slot(run, side, key);
    if (run->spec->compare)
        json_set_text(shared, key, slot);
    /* Still symbolic, so that two sides' own folders do not read as a difference. */
    json_object_set_new(facts, "variables", provenance_variables(side));
    if (side->variant->recipe)
        json_object_set_new(facts, "build_command", provenance_text("", side->variant->recipe));
    side_place(side, slot);
    bool cached = false;
    bool built = fill_slot(run, side, files, &cached, error);
    json_object_set_new(facts, "build", json_pack("{ss sb}", "key", key, "cached", cached));
    run_record_environment(run, side, g_steal_pointer(&facts));
    return built;
}

static bool build_sides(Run *run, json_t *files, GError **error)
{
    g_autoptr(json_t) shared = json_object();
    EACH(Side, side, run->sides)
        side_unplace(side);
    EACH(Side, side, run->sides)
        if (!build_side(run, side, files, shared, error))
            return false;
    return true;
}

/* A file outside that changed between one side's build and another's; or NULL. */
static char *find_conflict(const Run *run)
{
    g_autoptr(Outside) baseline = outside_load(run_side(run, run->spec->baseline)->slot);
    EACH(const Side, side, run->sides) {
        g_autoptr(Outside) own = outside_load(side->slot);
        const char *path = outside_find_conflict(baseline, own);
        if (path)
            return g_strdup(path);
    }
    return NULL;
}

/* The second time, the builds that read the older file are stale. */
static bool build_alike(Run *run, json_t *files, GError **error)
{
    g_autofree char *conflict = NULL;
    for (int attempt = 0; attempt < 2; attempt++) {
        if (!build_sides(run, files, error))
            return false;
        g_free(conflict);
        conflict = find_conflict(run);
        if (!conflict)
            return true;
    }
    return fail(
        error, ERROR_FAILED,
        "the variants' builds read %s, which keeps changing between them: list a copy under \"files\"",
        conflict);
}

bool build_stage(Run *run, GError **error)
{
    g_autoptr(json_t) files = provenance_hash_files(run->files_dir, run->spec->files, error);
    if (!files || !build_alike(run, files, error))
        return false;
    g_autoptr(json_t) slots = json_array();
    EACH(const Side, side, run->sides)
        json_array_append_new(slots, json_text(side->slot));
    g_autofree char *path = slots_path(run);
    return json_write_file(path, slots, error) &&
           (!run_side(run, 0)->variant->workload.list || targets_build(run, error));
}

static char *copies_dir(const Run *run)
{
    return g_build_filename(run->dir, "checkouts", NULL);
}

/* The settings that `compare` names share a build, but not what they compile later. */
static bool split_cache(Side *side, GError **error)
{
    g_autofree char *whole = side->cache_dir;
    side->cache_dir = g_strdup_printf("%s/%02u", whole, side->position);
    return fs_remove(side->cache_dir, error) && fs_make_dir(side->cache_dir, error);
}

static bool move_to_copy(Side *side, GError **error)
{
    g_autofree char *dir = copies_dir(side->run);
    g_autofree char *copy = g_strdup_printf("%s/%02u", dir, side->position);
    side_work_in(side, copy);
    return fs_remove(copy, error) && slot_copy(side->slot, copy, error);
}

static bool claim_cache(const Side *side, GError **error)
{
    g_autofree char *identity = build_key_of_workload(side);
    return side->own_fd < 0 || slot_claim_cache(side->slot, side->own_fd, identity, error);
}

/* Jobs on other devices, and other shards, can be using the same builds. Only one of them runs in the slots'
 * own checkouts. */
static bool keep_apart(Run *run, GError **error)
{
    bool alone = true;
    EACH(Side, side, run->sides) {
        if (!alone || (run->spec->compare && side_index > 0))
            continue;
        side->own_fd = slot_own(side->slot);
        alone = side->own_fd >= 0;
    }
    EACH(Side, side, run->sides) {
        if (alone ? !claim_cache(side, error) : !move_to_copy(side, error))
            return false;
        if (run->spec->compare && !split_cache(side, error))
            return false;
    }
    return true;
}

static bool enter_slots(Run *run, GError **error)
{
    g_autofree char *path = slots_path(run);
    g_autoptr(json_t) slots = json_read_file(path, error);
    if (!slots)
        return false;
    EACH(Side, side, run->sides) {
        const char *slot = json_text_at(slots, side_index);
        if (!slot || !g_file_test(slot, G_FILE_TEST_IS_DIR))
            return fail(error, ERROR_FAILED,
                        "the build of variant \"%s\" has vanished from the cache: submit the job again",
                        side->variant->name);
        side_unplace(side);
        side_place(side, slot);
        side->slot_fd = slot_enter(slot, error);
        if (side->slot_fd < 0)
            return false;
    }
    return true;
}

static bool are_intact(Run *run)
{
    EACH(const Side, side, run->sides) {
        g_autofree char *change = find_change(side, side->slot);
        if (change) {
            run_progress(run, "%s of %s was changed while this job waited", change, side->variant->name);
            return false;
        }
    }
    return true;
}

bool build_restore(Run *run, GError **error)
{
    if (!enter_slots(run, error))
        return false;
    if (!are_intact(run) && !(build_stage(run, error) && enter_slots(run, error)))
        return false;
    return keep_apart(run, error) && fs_remove(run->exchange_dir, error) &&
           fs_make_dir(run->exchange_dir, error);
}

bool build_confirm(const Run *run, GError **error)
{
    EACH(const Side, side, run->sides) {
        if (streq(side->work_dir, side->slot) && !slot_was_copied_since(side->slot, run->started_ns))
            continue;
        g_autofree char *change =
            slot_find_change_in(side->slot, "build/", side->variant->workload.list != NULL);
        if (change)
            return fail(
                error, ERROR_FAILED,
                "%s of variant \"%s\" was changed while another job or shard shared that build: let "
                "checks and workloads write to $MATRIX_CACHE or their own folder, not to $MATRIX_BUILD",
                change, side->variant->name);
    }
    return true;
}

void build_release(const Run *run)
{
    g_autofree char *copies = copies_dir(run);
    fs_remove(copies, NULL);
    fs_remove(run->exchange_dir, NULL);
    g_autofree char *path = slots_path(run);
    g_autoptr(json_t) slots = json_read_file(path, NULL);
    EACH(const Variant, variant, run->spec->variants)
        if (variant->in_place && run->shards == 1 && json_is_string(json_array_get(slots, variant_index)))
            fs_remove(json_text_at(slots, variant_index), NULL);
}
