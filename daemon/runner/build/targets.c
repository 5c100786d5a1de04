#include "daemon/runner/build/targets.h"

#include "daemon/runner/build/cache_entry.h"
#include "daemon/runner/build/step.h"
#include "daemon/runner/process/child.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

enum { MAX_LIST_BYTES = 16 << 20, MAX_NAME_BYTES = 1000 };

static char *targets_path(const Attempt *attempt)
{
    return g_build_filename(attempt->dir, "targets.json", NULL);
}

static bool add_listed(json_t *by_name, const PlacedVariant *placed, const char *path, GError **error)
{
    if (fs_size(path) > MAX_LIST_BYTES)
        return fail(error, ERROR_FAILED, "it printed more than %d MiB", MAX_LIST_BYTES >> 20);
    g_autofree char *text = fs_read_trimmed(path);
    if (!text || !*text)
        return fail(error, ERROR_FAILED, "it printed no targets");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *name = g_strstrip(*line);
        if (!g_utf8_validate(name, -1, NULL) || strlen(name) > MAX_NAME_BYTES)
            return fail(error, ERROR_FAILED, "line %td is not a name: UTF-8 text of at most %d bytes",
                        line - lines + 1, MAX_NAME_BYTES);
        if (!*name)
            continue;
        if (!json_object_get(by_name, name))
            json_object_set_new(by_name, name,
                                json_pack("{ss sn s[] s{}}", "name", name, "status", "variants", "errors"));
        json_append_once(json_object_get(json_object_get(by_name, name), "variants"), placed->variant->name);
    }
    return true;
}

static bool list_variant(Attempt *attempt, const PlacedVariant *placed, json_t *by_name, GError **error)
{
    attempt_progress(attempt, "listing the targets of %s", placed->variant->name);
    g_autofree char *path = g_build_filename(attempt->scratch_dir, "targets", NULL);
    g_auto(GStrv) env = variant_environment(placed);
    int64_t log_offset = fs_size(attempt->log_path);
    int status = -1;
    /* A build tool may rewrite its own files even to answer a question. */
    g_auto(Fd) lock = fs_make_parent(path, error) ? cache_entry_lock(placed->cache_entry, error) : -1;
    if (lock >= 0 &&
        child_capture_shell(placed->variant->workload.list, env, variant_start_dir(placed), path, &status,
                            error) &&
        status != 0) {
        g_autofree char *how = text_wait_status(status);
        fail(error, ERROR_FAILED, "the command %s", how);
    }
    if (lock >= 0)
        cache_entry_restamp(placed->cache_entry, NULL);
    if (status == 0 && add_listed(by_name, placed, path, error))
        return true;
    attempt_blame(attempt, "list", placed, log_offset);
    g_prefix_error(error, "listing the targets of variant \"%s\" failed: ", placed->variant->name);
    return false;
}

bool target_is_on(const json_t *target, const PlacedVariant *placed)
{
    const json_t *variants = json_object_get(target, "variants");
    for (size_t i = 0; i < json_array_size(variants); i++)
        if (streq(json_text_at(variants, i), placed->variant->name))
            return true;
    return false;
}

static bool passes_filters(const Workload *workload, const char *name)
{
    EACH(const GRegex, filter, workload->targets)
        if (g_regex_match(filter, name, 0, NULL))
            return true;
    return workload->targets->len == 0;
}

/* The names of a target's cases start with its own, so a glob's opening can rule it out before it is built.
 */
static bool may_have_cases(const Spec *spec, const char *name)
{
    size_t length = strlen(name);
    EACH(const char, glob, spec->cases) {
        size_t literal = strcspn(glob, "*?");
        if (strncmp(glob, name, MIN(literal, length)) == 0 &&
            (literal < length ? glob[literal] != '\0' : strchr("/:*?", glob[length]) != NULL))
            return true;
    }
    return spec->cases->len == 0;
}

static const char *choose(const Attempt *attempt, const json_t *target)
{
    const char *name = json_get_text(target, "name");
    bool wanted = may_have_cases(attempt->spec, name), compared = false;
    EACH(const PlacedVariant, placed, attempt->variants) {
        wanted = wanted && passes_filters(&placed->variant->workload, name);
        compared = compared || (variant_is_gated(placed) && target_is_on(target, placed));
    }
    if (!wanted)
        return "filtered";
    return compared && target_is_on(target, attempt_variant(attempt, attempt->spec->baseline)) ? "selected"
                                                                                               : "missing";
}

static bool fail_none_selected(const json_t *targets, GError **error)
{
    const json_t *target;
    size_t index;
    json_array_foreach(targets, index, target)
        if (streq(json_get_text(target, "status"), "missing"))
            return fail(error, ERROR_FAILED,
                        "no target that was asked for is on both sides: only %s has \"%s\"",
                        json_text_at(json_object_get(target, "variants"), 0), json_get_text(target, "name"));
    return fail(error, ERROR_FAILED,
                "no target matches \"targets\" and \"cases\": the %zu listed are named like \"%s\"",
                json_array_size(targets), json_get_text(json_array_get(targets, 0), "name"));
}

static bool build_target(Attempt *attempt, const PlacedVariant *placed, json_t *target, GError **error)
{
    const char *name = json_get_text(target, "name"), *variant = placed->variant->name;
    g_auto(Fd) lock = cache_entry_lock(placed->cache_entry, error);
    if (lock < 0)
        return false;
    if (cache_entry_has_target(placed->cache_entry, name)) {
        attempt_progress(attempt, "%s of %s is already built", name, variant);
        return true;
    }
    attempt_enter_busy_phase(attempt);
    attempt_progress(attempt, "building %s of %s", name, variant);
    g_autoptr(GError) failure = NULL;
    if (!step_run(attempt, placed, placed->variant->workload.build, name, &failure, error))
        return false;
    if (!failure)
        return cache_entry_add_target(placed->cache_entry, name, error);
    g_autofree char *problem = g_strconcat("its build ", failure->message, NULL);
    json_object_set_new(
        json_object_get(target, "errors"), variant,
        json_pack("{so sO}", "message", json_text(problem), "log", json_object_get(attempt->failure, "log")));
    /* The job goes on. */
    json_object_clear(attempt->failure);
    return cache_entry_seal(placed->cache_entry, error);
}

bool targets_build(Attempt *attempt, GError **error)
{
    g_autoptr(json_t) by_name = json_object();
    EACH(PlacedVariant, placed, attempt->variants)
        if ((placed->cache_entry_fd = cache_entry_share(placed->cache_entry, error)) < 0 ||
            !list_variant(attempt, placed, by_name, error))
            return false;

    g_autoptr(json_t) targets = json_array();
    g_autoptr(GPtrArray) selected = g_ptr_array_new();
    const char *name;
    json_t *entry;
    json_object_foreach(by_name, name, entry) {
        json_set_text(entry, "status", choose(attempt, entry));
        json_array_append(targets, entry);
        if (streq(json_get_text(entry, "status"), "selected"))
            g_ptr_array_add(selected, entry);
    }
    attempt_record_finding(attempt, "targets", json_incref(targets));
    if (selected->len == 0)
        return fail_none_selected(targets, error);

    EACH(json_t, target, selected)
        EACH(const PlacedVariant, placed, attempt->variants)
            if (placed->variant->workload.build && target_is_on(target, placed) &&
                !build_target(attempt, placed, target, error))
                return false;
    attempt_record_finding(attempt, "targets", json_incref(targets));
    g_autofree char *path = targets_path(attempt);
    return json_write_file(path, targets, error);
}

json_t *targets_load(const Attempt *attempt, GError **error)
{
    g_autofree char *path = targets_path(attempt);
    return json_read_file(path, error);
}
