#include "daemon/runner/build/checkout.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "schema/util/fs.h"
#include "schema/util/git.h"

/* The daemon's user may have configured hooks, filters or line endings; none may change a checkout. */
static const char *const unconfigured[] = { "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", NULL };

static bool unpack(const char *dir, const char *pack, GError **error)
{
    return git_run(&(Git){ .dir = dir, .env = unconfigured, .input = pack }, error, "index-pack", "--stdin",
                   NULL);
}

static bool write_git_file(const char *dir, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(dir, ".git", name, NULL);
    return *text ? fs_write(path, text, strlen(text), error) : fs_remove(path, error);
}

static bool make_repository(const char *dir, const char *format, const char *pack, GError **error)
{
    return fs_make_dir(dir, error) &&
           git_run(&(Git){ .dir = dir, .env = unconfigured }, error, "init", "--quiet",
                   "--template=", "--object-format", format, NULL) &&
           unpack(dir, pack, error);
}

static bool add_commit(const char *dir, const char *pack, const char *commit, GError **error)
{
    g_autofree char *shallow = g_strconcat(commit, "\n", NULL);
    return make_repository(dir, strlen(commit) == 40 ? "sha1" : "sha256", pack, error) &&
           write_git_file(dir, "shallow", shallow, error) &&
           git_run(&(Git){ .dir = dir, .env = unconfigured }, error, "checkout", "--quiet", "--detach",
                   commit, NULL);
}

/* The rest of each line of the manifest that starts with `key`. */
static char *manifest_lines(char **lines, const char *key)
{
    GString *values = g_string_new(NULL);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, key))
            g_string_append_printf(values, "%s\n", *line + strlen(key));
    return g_string_free(values, false);
}

static bool set_ancestry(const Git *git, char **manifest, GError **error)
{
    g_autofree char *shallow = manifest_lines(manifest, "shallow ");
    g_autofree char *tags = manifest_lines(manifest, "tag ");
    g_autofree char *abbrev = g_strchomp(manifest_lines(manifest, "abbrev "));
    return write_git_file(git->dir, "shallow", shallow, error) &&
           write_git_file(git->dir, "packed-refs", tags, error) &&
           git_run(git, error, "config", "core.abbrev", abbrev, NULL);
}

/* As in the user's tree, what was edited is newer than what was made from it before. */
static bool touch_edits(const Git *git, const char *head, GError **error)
{
    g_autoptr(GPtrArray) names =
        git_list(git, error, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=M", head, "HEAD", NULL);
    if (!names)
        return false;
    struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };
    clock_gettime(CLOCK_REALTIME, &times[1]);
    EACH(const char, name, names) {
        g_autofree char *path = g_build_filename(git->dir, name, NULL);
        utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
    }
    return true;
}

/* Makes a snapshot's changes uncommitted again. */
static bool set_head(const Git *git, char **manifest, GError **error)
{
    g_autofree char *head = g_strchomp(manifest_lines(manifest, "head "));
    g_autofree char *index = g_strchomp(manifest_lines(manifest, "index "));
    return touch_edits(git, head, error) && write_git_file(git->dir, "HEAD", head, error) &&
           git_run(git, error, "read-tree", "--reset", index, NULL);
}

static bool add_lineage(const char *dir, const char *pack, const char *name, GError **error)
{
    const Git git = { .dir = dir, .env = unconfigured };
    if (!unpack(dir, pack, error))
        return false;
    g_autofree char *manifest = git_read(&git, error, "cat-file", "blob", name, NULL);
    if (!manifest)
        return false;
    g_auto(GStrv) lines = g_strsplit(manifest, "\n", -1);
    return strstr(manifest, "\nhead ") ? set_head(&git, lines, error) : set_ancestry(&git, lines, error);
}

/* Checks out the pack's one commit, and lists its files. */
static GPtrArray *unpack_overlay(const char *dir, const char *pack, GError **error)
{
    const Git git = { .dir = dir, .env = unconfigured };
    if (!make_repository(dir, "sha1", pack, error))
        return NULL;
    g_autofree char *objects = git_read(&git, error, "cat-file", "--batch-all-objects",
                                        "--batch-check=%(objecttype) %(objectname)", NULL);
    if (!objects)
        return NULL;
    g_auto(GStrv) lines = g_strsplit(objects, "\n", -1);
    g_autofree char *commit = manifest_lines(lines, "commit ");
    if (!git_run(&git, error, "checkout", "--quiet", "--detach", g_strchomp(commit), NULL))
        return NULL;
    return git_list(&git, error, "ls-files", "-z", NULL);
}

static bool add_overlay(const char *dir, const char *pack, const char *scratch, GError **error)
{
    g_autoptr(GPtrArray) names = unpack_overlay(scratch, pack, error);
    if (!names)
        return false;
    EACH(const char, name, names) {
        g_autofree char *from = g_build_filename(scratch, name, NULL);
        g_autofree char *to = g_build_filename(dir, name, NULL);
        struct stat pointer;
        if (stat(to, &pointer) == 0)
            chmod(from, pointer.st_mode);
        if (!fs_make_parent(to, error))
            return false;
        if (rename(from, to) < 0)
            return fail_errno(error, "create", to);
    }
    /* The checkout has no LFS filter, so git would take that content for an edit. */
    g_autofree char *list = g_build_filename(scratch, ".git", "list", NULL);
    const Git listing = { dir, unconfigured, NULL, list }, marking = { dir, unconfigured, list, NULL };
    return git_run(&listing, error, "ls-files", "-z", ":(attr:filter=lfs)", NULL) &&
           git_run(&marking, error, "update-index", "--assume-unchanged", "-z", "--stdin", NULL) &&
           fs_remove(scratch, error);
}

static bool checkout_tree(const PlacedVariant *placed, const PinnedTree *tree, GError **error)
{
    g_autofree char *dir = g_build_filename(placed->cache_entry, "source", tree->path, NULL);
    g_autofree char *pack = g_strdup_printf("%s/sources/%s.pack", placed->attempt->dir, tree->commit);
    g_autofree char *scratch = g_build_filename(placed->cache_entry, "overlay", NULL);
    if (tree->kind == PACK_COMMIT)
        return add_commit(dir, pack, tree->commit, error);
    if (tree->kind == PACK_LINEAGE)
        return add_lineage(dir, pack, tree->commit, error);
    return add_overlay(dir, pack, scratch, error);
}

bool checkout_variant(const PlacedVariant *placed, GError **error)
{
    for (guint i = 0; i < placed->pin->trees->len; i++)
        if (!checkout_tree(placed, placed->pin->trees->pdata[i], error))
            return false;
    return !placed->source_dir || g_file_test(placed->source_dir, G_FILE_TEST_IS_DIR) ||
           fail(error, ERROR_FAILED, "there is no folder %s",
                placed->variant->in_place ? placed->source_dir : placed->pin->prefix);
}
