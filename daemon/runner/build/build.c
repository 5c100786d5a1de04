/* A slot is cache/builds/KEY, holding source/, files/, include/ and build/. It is built where it will be
 * used, since CMake trees and virtual environments cannot move, and it counts only once it has a `complete`
 * mark. So a build that was killed is thrown away by the next job that wants the slot. */
#include "daemon/runner/build/build.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "daemon/runner/assets.h"
#include "daemon/runner/build/build_key.h"
#include "daemon/runner/build/checkout.h"
#include "daemon/runner/build/slot.h"
#include "daemon/runner/build/targets.h"
#include "daemon/runner/child.h"
#include "daemon/runner/provenance.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

static char *slots_path(const Run *run)
{
    return g_build_filename(run->dir, "slots.json", NULL);
}

/* Two variants with the same inputs still get a slot each: neither may see what the other writes. The
 * settings that `compare` names are one build. */
static char *choose_slot(const Run *run, const char *key)
{
    for (guint twin = 0;; twin++) {
        g_autofree char *slot = g_strdup_printf("%s/builds/%.24s-%02u", run->cache_dir, key, twin);
        bool taken = false;
        EACH(const Side, side, run->sides)
            taken = taken || (streq(side->slot, slot) && !run->spec->compare);
        if (!taken)
            return g_steal_pointer(&slot);
    }
}

/* A harness's targets are built into the slot one by one, so its files change by right. */
static char *find_change(const Side *side, const char *slot)
{
    return side->variant->workload.list ? NULL : slot_find_change(slot);
}

/* A slot that a job has changed may still be awaited by others, so it is left to the collector, and its
 * successor is named by a digest of its key. */
static char *choose_intact_slot(Run *run, const Side *side, const char *key)
{
    g_autofree char *current = g_strdup(key);
    g_autofree char *last_change = NULL;
    for (;;) {
        g_autofree char *slot = choose_slot(run, current);
        char *change = find_change(side, slot);
        if (!change && last_change && !slot_is_complete(slot))
            run_progress(run, "the cached build of %s is not used: an earlier job changed its %s",
                         side->variant->name, last_change);
        if (!change)
            return g_steal_pointer(&slot);
        g_autofree char *previous = g_steal_pointer(&current);
        current = g_compute_checksum_for_string(G_CHECKSUM_SHA256, previous, -1);
        g_free(last_change);
        last_change = change;
    }
}

static bool lay_out(const Side *side, json_t *files, GError **error)
{
    g_autofree char *build_dir = g_build_filename(side->slot, "build", NULL);
    g_autofree char *header = g_build_filename(side->slot, "include", "matrix", "workload.h", NULL);
    if (!fs_remove(side->slot, error) || !fs_make_dir(build_dir, error) ||
        !fs_make_dir(side->files_dir, error) ||
        !fs_write(header, assets_header(), strlen(assets_header()), error))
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
    g_auto(GStrv) env = side_build_environment(side);
    int64_t log_offset = fs_size(run->log_path);
    int status = -1;
    if (child_run_shell(side->variant->build, env, side_start_dir(side), &status, error) && status != 0) {
        g_autofree char *how = text_wait_status(status);
        fail(error, ERROR_FAILED, "the command %s", how);
    }
    if (status != 0) {
        run_blame(run, "build", side, log_offset);
        g_prefix_error(error, "the build of variant \"%s\" failed: ", side->variant->name);
    }
    return status == 0;
}

static bool fill_slot(Run *run, const Side *side, json_t *files, bool *cached, GError **error)
{
    const Variant *variant = side->variant;
    g_autofree char *name_cache = side_expand(side, "${MATRIX_CACHE}");
    g_auto(Fd) lock = fs_make_dir(name_cache, error) ? slot_lock(side->slot, error) : -1;
    if (lock < 0)
        return false;

    utimensat(AT_FDCWD, name_cache, NULL, 0);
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
    } else if ((!variant->build || run_build(run, side, error)) && slot_seal(side->slot, error)) {
        return true;
    }
    room_note_failure(run->room);
    fs_remove(side->slot, NULL);
    return false;
}

static bool build_side(Run *run, Side *side, json_t *files, GError **error)
{
    g_autoptr(json_t) facts = provenance_toolchain(side);
    g_autofree char *key = build_key(side, files, facts);
    g_autofree char *slot = choose_intact_slot(run, side, key);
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

bool build_stage(Run *run, GError **error)
{
    g_autoptr(json_t) files = provenance_hash_files(run->files_dir, run->spec->files, error);
    if (!files)
        return false;
    g_autoptr(json_t) slots = json_array();
    EACH(Side, side, run->sides) {
        if (!build_side(run, side, files, error))
            return false;
        json_array_append_new(slots, json_text(side->slot));
    }
    g_autofree char *path = slots_path(run);
    return json_write_file(path, slots, error) &&
           (!run_side(run, 0)->variant->workload.list || targets_build(run, error));
}

static char *copies_dir(const Run *run)
{
    return g_build_filename(run->dir, "checkouts", NULL);
}

/* Jobs on other devices, and other shards, can be using the same builds. Only one of them runs in the slots'
 * own checkouts. */
static bool keep_apart(Run *run, GError **error)
{
    bool alone = true;
    EACH(Side, side, run->sides)
        if (alone && !(run->spec->compare && side_index > 0))
            alone = (side->own_fd = slot_own(side->slot)) >= 0;
    g_autofree char *dir = copies_dir(run);
    EACH(Side, side, run->sides) {
        g_autofree char *copy = g_strdup_printf("%s/%02u", dir, side->position);
        if (!alone && !(fs_remove(copy, error) && slot_copy(side->slot, copy, error)))
            return false;
        if (!alone)
            side_work_in(side, copy);
    }
    return true;
}

bool build_restore(Run *run, GError **error)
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
        side_place(side, slot);
        if ((side->slot_fd = slot_enter(slot, error)) < 0)
            return false;
        g_autofree char *change = find_change(side, slot);
        if (change)
            run_note(run,
                     "Another job changed %s in the build of %s while this one waited, so the results may be "
                     "wrong. Submit it again, and let checks and workloads write only new files.",
                     change, side->variant->name);
    }
    return keep_apart(run, error);
}

void build_release(const Run *run)
{
    g_autofree char *copies = copies_dir(run);
    fs_remove(copies, NULL);
    g_autofree char *path = slots_path(run);
    g_autoptr(json_t) slots = json_read_file(path, NULL);
    EACH(const Variant, variant, run->spec->variants)
        if (variant->in_place && run->shards == 1 && json_is_string(json_array_get(slots, variant_index)))
            fs_remove(json_text_at(slots, variant_index), NULL);
}
