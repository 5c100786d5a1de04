#include "daemon/runner/build/checkout.h"

#include "schema/util/fs.h"
#include "schema/util/git.h"

static bool checkout_tree(const Side *side, const PinnedTree *tree, GError **error)
{
    /* The daemon's user may have configured hooks, filters or line endings; none may change a checkout. */
    static const char *const env[] = { "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", NULL };
    g_autofree char *dir = g_build_filename(side->slot, "source", tree->path, NULL);
    g_autofree char *pack = g_strdup_printf("%s/sources/%s.pack", side->run->dir, tree->commit);
    g_autofree char *shallow_path = g_build_filename(dir, ".git", "shallow", NULL);
    g_autofree char *shallow = g_strconcat(tree->commit, "\n", NULL);
    const char *format = strlen(tree->commit) == 40 ? "--object-format=sha1" : "--object-format=sha256";
    const Git git = { .dir = dir, .env = env }, unpacking = { .dir = dir, .env = env, .input = pack };
    return fs_make_dir(dir, error) && git_run(&git, error, "init", "--quiet", "--template=", format, NULL) &&
           fs_write(shallow_path, shallow, strlen(shallow), error) &&
           git_run(&unpacking, error, "index-pack", "--stdin", NULL) &&
           git_run(&git, error, "checkout", "--quiet", "--detach", tree->commit, NULL);
}

bool checkout_side(const Side *side, GError **error)
{
    for (guint i = 0; i < side->pin->trees->len; i++)
        if (!checkout_tree(side, &g_array_index(side->pin->trees, PinnedTree, i), error))
            return false;
    return !side->source_dir || g_file_test(side->source_dir, G_FILE_TEST_IS_DIR) ||
           fail(error, ERROR_FAILED, "there is no folder %s",
                side->variant->in_place ? side->source_dir : side->pin->prefix);
}
