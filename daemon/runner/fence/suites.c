/* The rule against running two copies of a suite. The checkouts had one, but a build may rewrite it, a tree
 * in place may be edited after it was submitted, and pytest may collect files that did not look like tests.
 */
#include "daemon/runner/fence/rules.h"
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
            return fail(error, ERROR_FAILED, "runs another %s than variant \"%s\", since %s", name,
                        baseline->variant->name,
                        belongs ? "a build or an edit in place has changed one. If that file is meant to "
                                  "differ, list the rest under \"suite\""
                                : "that file was not taken for a part of the suite. Name it among pytest's "
                                  "arguments, or list it under \"suite\"");
    }
    return true;
}
