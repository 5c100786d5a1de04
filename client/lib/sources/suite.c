#include "client/lib/sources/suite.h"

#include "client/lib/sources/selection.h"

/* The first of the suite's paths that the checkout lacks, or NULL. */
static const char *find_missing(const SuitePaths *suite, const Survey *survey)
{
    EACH(const char, path, suite->paths) {
        g_autofree char *root = listing_join(survey->start, path);
        if (!root || !listing_has(survey->listing, root))
            return path;
    }
    return NULL;
}

/* A folder that is in no repository may be anyone's home, so no more of it is read than the suite can be in.
 */
static GPtrArray *list_wanted(const SuitePaths *suite, const char *folder)
{
    GPtrArray *wanted = texts_new();
    g_autoptr(GPtrArray) named = texts_new();
    EACH(const char, path, suite->paths)
        texts_add(named, path);
    EACH(const char, word, suite->possible) {
        g_autofree char *path = g_build_filename(folder, word, NULL);
        if (access(path, F_OK) == 0)
            texts_add(named, word);
    }
    if (named->len == 0)
        texts_add(named, ".");
    if (suite->rule == SUITE_PYTEST)
        selection_list_settings(named);
    EACH(const char, name, named) {
        g_autofree char *root = listing_join("", name);
        if (root && suite->rule == SUITE_PYTEST)
            root[strcspn(root, "/")] = '\0';
        if (root)
            texts_add_once(wanted, root);
    }
    return wanted;
}

/* All the steps of a bisection run one suite, and so do all the commits of a backfill. */
static Variant choose_origin(const Variant *owner, const Spec *spec, const Submission *submission)
{
    Variant origin = {
        .source = owner->source, .ref = owner->ref, .path = owner->path, .place = owner->place
    };
    bool is_past = submission->past && streq(owner->ref, submission->past->revision);
    if (submission->pair && submission->pair->suite)
        origin.ref = submission->pair->suite;
    else if (is_past && submission->past->suite)
        origin.ref = submission->past->suite;
    else if (submission->pair || is_past)
        origin.path = spec->bisected_tree;
    return origin;
}

static const Survey *find_checkout(Sources *sources, const Spec *spec, const Submission *submission,
                                   const Variant *owner, const SuitePaths *suite, GError **error)
{
    const char *folder = owner && sources_local_folder(owner) ? sources_local_folder(owner) : spec->directory;
    if (owner) {
        const Variant origin = choose_origin(owner, spec, submission);
        const Survey *survey = sources_survey(sources, &origin, NULL, error);
        if (!survey || !find_missing(suite, survey))
            return survey;
        if (submission->follows)
            return fail_null(error, ERROR_INPUT, "%s: variant \"%s\" has no %s", suite->place, owner->name,
                             find_missing(suite, survey));
    }
    if (submission->follows)
        return fail_null(error, ERROR_INPUT, "%s: the suite is in no variant's source", suite->place);
    g_autoptr(GPtrArray) wanted = list_wanted(suite, folder);
    const Survey *survey =
        sources_survey(sources, &(Variant){ .path = folder, .place = suite->place }, wanted, error);
    const char *missing = survey ? find_missing(suite, survey) : NULL;
    if (!missing)
        return survey;
    g_autofree char *path = g_canonicalize_filename(missing, folder);
    g_autofree char *inside = listing_join(survey->start, missing);
    if (!inside)
        return fail_null(error, ERROR_INPUT,
                         "%s: %s leads out of the source: name it by its absolute path, or move it",
                         suite->place, missing);
    if (access(path, F_OK) == 0)
        return fail_null(
            error, ERROR_INPUT,
            "%s: no variant would get %s, since it is empty, lies behind a link, or is ignored by git",
            suite->place, path);
    if (owner)
        return fail_null(error, ERROR_INPUT, "%s: variant \"%s\" has no %s, and nor has %s", suite->place,
                         owner->name, missing, folder);
    return fail_null(error, ERROR_INPUT, "%s: there is no %s: paths start from the spec's folder",
                     suite->place, path);
}

bool suite_find(Sources *sources, const Spec *spec, const Submission *submission, const Variant *variant,
                Graft **graft, GError **error)
{
    *graft = NULL;
    g_auto(SuitePaths) suite = suite_paths(spec, variant);
    if (suite.rule == SUITE_NONE)
        return true;
    const Survey *survey =
        find_checkout(sources, spec, submission, suite_owner(spec, variant), &suite, error);
    if (survey)
        *graft = graft_new(&suite, g_ptr_array_ref(survey->listing), survey->start, error);
    return *graft != NULL;
}
