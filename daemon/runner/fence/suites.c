/* The rules against running two copies of a suite, and one copy of the measured code.
 *
 * The checkouts had one suite, but a build may rewrite it, a tree in place may be edited after it was
 * submitted, and pytest may collect files that did not look like tests. */
#include "daemon/runner/fence/rules.h"
#include "schema/spec/launcher.h"
#include "schema/spec/suite.h"
#include "schema/spec/timers.h"

static bool is_in_suite(const PlacedVariant *placed, const char *name)
{
    EACH(const char, path, placed->pin->suite->paths)
        if (!*path || path_within(name, path))
            return true;
    return false;
}

static bool was_overlooked(const PlacedVariant *placed, const char *path)
{
    if (placed->variant->workload.kind != WORKLOAD_PYTEST || placed->attempt->spec->suite_place)
        return false;
    g_autofree char *text = fs_read_trimmed(path);
    return text && timer_in_tests(text);
}

static bool share_suite(const PlacedVariant *first, const PlacedVariant *second)
{
    return first->pin->suite && second->pin->suite && streq(first->pin->prefix, second->pin->prefix) &&
           streq(first->pin->suite->digest, second->pin->suite->digest);
}

bool rule_one_suite(const Evidence *evidence, const Account *account, GError **error)
{
    const PlacedVariant *placed = account->placed;
    const PlacedVariant *baseline = attempt_variant(placed->attempt, placed->attempt->spec->baseline);
    if (placed == baseline || !share_suite(placed, baseline))
        return true;
    g_autofree char *top = path_resolve(placed->checkout_dir);
    EACH(const Use, use, account->footprint->uses) {
        const char *name = use->imported && !use->written ? path_within(use->path, top) : NULL;
        g_autofree char *theirs = name ? g_build_filename(baseline->checkout_dir, name, NULL) : NULL;
        if (!theirs || access(use->path, F_OK) < 0 || access(theirs, F_OK) < 0)
            continue;
        bool belongs = is_in_suite(placed, name);
        if ((belongs || was_overlooked(placed, use->path)) && !files_are_equal(use->path, theirs))
            return fail(
                error, ERROR_FAILED, "runs another %s than variant \"%s\", since %s", name,
                baseline->variant->name,
                belongs ? "a build or an edit in place has changed one. If that file is meant to "
                          "differ, list the rest under \"suite\""
                        : "that file was not taken for a part of the suite. If it holds nothing that is "
                          "measured, "
                          "list it under \"suite\". If it does, set `suite: []`, or move its benchmarks out");
    }
    return true;
}

/* pytest reads the project's settings whatever is measured. */
static bool has_used_own_files(const Account *account)
{
    g_autofree char *top = path_resolve(account->placed->checkout_dir);
    EACH(const Use, use, account->footprint->uses) {
        const char *name = use_takes_content(use) && !use->written ? path_within(use->path, top) : NULL;
        if (!name || is_in_suite(account->placed, name) || strstr(name, "__pycache__/"))
            continue;
        g_autofree char *base = g_path_get_basename(name);
        if (!g_strv_contains(suite_shared_names, base) && g_file_test(use->path, G_FILE_TEST_IS_REGULAR))
            return true;
    }
    return false;
}

/* Whether only their checkouts' files can tell the two apart. */
static bool are_set_up_alike(const Variant *first, const Variant *second)
{
    return (second->ref || second->path) && !second->recipe && streq(first->python, second->python) &&
           streq(first->workload.text, second->workload.text) && first->on_gpu == second->on_gpu &&
           json_equal(first->env, second->env) && variants_share_launcher(first, second);
}

bool rule_own_code(const Evidence *evidence, const Account *account, GError **error)
{
    const PlacedVariant *placed = account->placed;
    const Spec *spec = placed->attempt->spec;
    const PinnedSuite *suite = placed->pin->suite;
    if (!suite || !suite->edits || spec->suite_place || spec->compare)
        return true;
    EACH(const Account, other, evidence->accounts)
        if (!are_set_up_alike(placed->variant, other->placed->variant) || other->footprint->partial ||
            !other->placed->pin->suite || has_used_own_files(other))
            return true;
    return fail(
        error, ERROR_FAILED,
        "uses nothing of its checkout but the suite, which is the candidate's, so the candidate would be "
        "compared with itself, and their different %s would not be measured. List only the benchmarks' "
        "own files under \"suite\" (`ab --suite`), or set `suite: []` to leave each variant its own",
        suite->first_edit);
}
