#include "daemon/runner/build/checkout.h"

#include <fcntl.h>

#include "daemon/runner/job/files.h"

/* The daemon's user may have configured hooks, filters or line endings; none may change a checkout. */
static const char *const unconfigured[] = { "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", NULL };

Git checkout_git(const char *dir)
{
    return (Git){ .dir = dir, .env = unconfigured };
}

static bool unpack(const char *dir, const char *pack, GError **error)
{
    return git_run(&(Git){ dir, unconfigured, pack, NULL }, error, "index-pack", "--stdin", NULL);
}

static void set_date(const char *path, struct timespec modified)
{
    utimensat(AT_FDCWD, path, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, modified },
              AT_SYMLINK_NOFOLLOW);
}

static bool write_git_file(const char *dir, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(dir, ".git", name, NULL);
    return *text ? fs_write(path, text, strlen(text), error) : fs_remove(path, error);
}

static bool make_repository(const Git *git, const char *format, const char *pack, GError **error)
{
    return fs_make_dir(git->dir, error) &&
           git_run(git, error, "init", "--quiet", "--template=", "--object-format", format, NULL) &&
           unpack(git->dir, pack, error);
}

static bool add_commit(const Git *git, const char *pack, const char *commit, GError **error)
{
    g_autofree char *shallow = g_strconcat(commit, "\n", NULL);
    return make_repository(git, strlen(commit) == 40 ? "sha1" : "sha256", pack, error) &&
           write_git_file(git->dir, "shallow", shallow, error) &&
           git_run(git, error, "checkout", "--quiet", "--detach", commit, NULL);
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
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    EACH(const char, name, names) {
        g_autofree char *path = g_build_filename(git->dir, name, NULL);
        set_date(path, now);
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

static bool add_lineage(const Git *git, const char *pack, const char *name, GError **error)
{
    if (!unpack(git->dir, pack, error))
        return false;
    g_autofree char *manifest = git_read(git, error, "cat-file", "blob", name, NULL);
    if (!manifest)
        return false;
    g_auto(GStrv) lines = g_strsplit(manifest, "\n", -1);
    return strstr(manifest, "\nhead ") ? set_head(git, lines, error) : set_ancestry(git, lines, error);
}

/* Checks out the pack's one commit, and lists its files. */
static GPtrArray *unpack_overlay(const char *dir, const char *pack, GError **error)
{
    const Git git = { .dir = dir, .env = unconfigured };
    if (!make_repository(&git, "sha1", pack, error))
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
    g_autofree char *pack = g_strdup_printf("%s/" JOB_SOURCES "/%s.pack", placed->attempt->dir, tree->commit);
    g_autofree char *scratch = g_build_filename(placed->cache_entry, "overlay", NULL);
    const Git git = { .dir = dir, .env = unconfigured };
    if (tree->kind == PACK_COMMIT)
        return add_commit(&git, pack, tree->commit, error);
    if (tree->kind == PACK_LINEAGE)
        return add_lineage(&git, pack, tree->commit, error);
    return add_overlay(dir, pack, scratch, error);
}

bool checkout_variant(const PlacedVariant *placed, GError **error)
{
    EACH(const PinnedTree, tree, placed->pin->trees)
        if (!checkout_tree(placed, tree, error))
            return false;
    if (placed->source_dir && !g_file_test(placed->source_dir, G_FILE_TEST_IS_DIR))
        return fail(error, ERROR_FAILED, "there is no folder %s",
                    placed->variant->in_place ? placed->source_dir : placed->pin->prefix);
    return true;
}

enum { PRODUCTS_DATE = SOURCES_DATE - 86400 };

bool checkout_is_product(const char *path)
{
    bool may_be_program = strstr(path, ".so") || access(path, X_OK) == 0;
    return g_str_has_suffix(path, ".o") || g_str_has_suffix(path, ".a") ||
           (may_be_program && file_is_machine_code(path));
}

void checkout_age_products(const PlacedVariant *placed)
{
    g_autofree char *source = g_build_filename(placed->cache_entry, "source", NULL);
    g_autoptr(GPtrArray) paths = files_walk(source, NULL);
    EACH(const char, path, paths)
        if (checkout_is_product(path))
            set_date(path, (struct timespec){ .tv_sec = PRODUCTS_DATE });
}

static void backdate(const char *dir, int64_t before_ns)
{
    g_autoptr(GPtrArray) paths = files_walk(dir, NULL);
    EACH(const char, path, paths) {
        struct stat status;
        if (lstat(path, &status) < 0)
            continue;
        if (S_ISDIR(status.st_mode) ||
            (file_changed_ns(&status) <= before_ns && status.st_mtime != PRODUCTS_DATE))
            set_date(path, (struct timespec){ .tv_sec = SOURCES_DATE });
    }
}

void checkout_backdate(const PlacedVariant *placed, int64_t before_ns)
{
    g_autofree char *source = g_build_filename(placed->cache_entry, "source", NULL);
    backdate(source, before_ns);
    backdate(placed->files_dir, before_ns);
}
