/* The rules against using what belongs to the user or to another variant. */
#include "daemon/runner/fence/rules.h"
#include "daemon/runner/job/cache_entry.h"

static bool is_bookkeeping(const char *path)
{
    return strstr(path, "/.git/") || strstr(path, ".egg-info/");
}

/* Data that no checkout has is meant for all variants, and a file that equals the variant's own does no harm.
 */
static bool check_user_file(const Use *use, const Land *land, GError **error)
{
    g_autofree char *own = land->twin ? g_build_filename(land->twin, land->name, NULL) : NULL;
    bool has_own = own && g_file_test(own, G_FILE_TEST_IS_REGULAR);
    if (is_bookkeeping(use->path) || !g_file_test(use->path, G_FILE_TEST_IS_REGULAR))
        return true;
    if (has_own ? files_are_equal(own, use->path) : !use_is_code(use))
        return true;
    g_autofree char *tree = land->owner
                                ? g_strdup_printf("the tree of variant \"%s\"", land->owner->variant->name)
                                : g_strdup("the original checkout");
    const char *remedy =
        "Build it in each checkout; or move it out of that tree, if all variants are to use that one";
    if (use->imported)
        remedy = "Is there an editable install? Give each variant an environment of its own";
    else if (has_own)
        remedy = "Use a relative path; or list it under \"files\", if all variants are to use that one";
    return fail(error, ERROR_FAILED, "%s %s from %s (%s), and not a copy of its own. %s",
                use->imported ? "imports" : "uses", land->name, tree, use->path, remedy);
}

static bool fail_rival_file(const Use *use, const Land *land, GError **error)
{
    g_autofree char *whose = land->owner ? g_strdup_printf("variant \"%s\"", land->owner->variant->name)
                                         : g_strdup("another job's build");
    return fail(
        error, ERROR_FAILED,
        "uses %s, which belongs to %s. Does a link, a shared build folder or an editable install lead "
        "there? Let each build install into $MATRIX_BUILD",
        use->path, whose);
}

bool rule_other_trees(const Evidence *evidence, const Account *account, GError **error)
{
    EACH(const Use, use, account->footprint->uses) {
        if (!use_takes_content(use) || use->written)
            continue;
        Land land = account_land(account, use);
        if (land.kind == LAND_USER && !check_user_file(use, &land, error))
            return false;
        if (land.kind == LAND_RIVAL && g_file_test(use->path, G_FILE_TEST_IS_REGULAR))
            return fail_rival_file(use, &land, error);
    }
    return true;
}

static bool has_written(const Account *account, const char *path)
{
    const Use *use = g_hash_table_lookup(account->footprint->by_path, path);
    return (use && use->written) || outside_has_output(account->built, path);
}

static bool has_read_source(const Account *account, const char *name)
{
    return account_has_read_source(account, name) || outside_has_source(account->built, name);
}

/* A cache that finds code by its content reads the sources first, and one that finds it by name does not. */
static const char *skipped_source(const Evidence *evidence, const Account *account, const Account *maker)
{
    if (!account->placed->checkout_dir || !maker->placed->checkout_dir)
        return NULL;
    EACH(const char, name, evidence->edits) {
        g_autofree char *own = g_build_filename(account->placed->checkout_dir, name, NULL);
        if (has_read_source(maker, name) && !has_read_source(account, name) && access(own, F_OK) == 0)
            return name;
    }
    return NULL;
}

static const Account *other_writer(const Evidence *evidence, const Account *account, const char *path)
{
    EACH(const Account, other, evidence->accounts)
        if (!streq(other->placed->cache_entry, account->placed->cache_entry) && has_written(other, path))
            return other;
    return NULL;
}

static bool fail_overwritten(const Account *account, const char *path, const Account *other, GError **error)
{
    g_autofree char *who =
        other ? g_strdup_printf("variant \"%s\"", other->placed->variant->name) : g_strdup("something else");
    cache_entry_condemn(account->placed->cache_entry, path);
    return fail(
        error, ERROR_FAILED,
        "uses %s, which its build wrote and %s then wrote over. Give each variant an environment or a "
        "prefix of its own, in $MATRIX_BUILD",
        path, who);
}

bool rule_shared_installs(const Evidence *evidence, const Account *account, GError **error)
{
    EACH(const Use, use, account->footprint->uses) {
        if (!use_takes_content(use) || use->written)
            continue;
        const Account *other = other_writer(evidence, account, use->path);
        if (outside_output_has_changed(account->built, use->path))
            return fail_overwritten(account, use->path, other, error);
        if (!other || outside_has_output(account->built, use->path) || !use_is_code(use))
            continue;
        const char *skipped = skipped_source(evidence, account, other);
        if (skipped)
            return fail(
                error, ERROR_FAILED,
                "runs %s, which variant \"%s\" made, and never reads its own %s. Keep what is compiled "
                "in $MATRIX_BUILD or $MATRIX_CACHE",
                use->path, other->placed->variant->name, skipped);
    }
    return true;
}
